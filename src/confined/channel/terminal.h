/* `cordon-channel terminal`: one stream, on its way to a terminal. See messages/filter.h. */
#pragma once

/* Copies until the stream ends or a write fails. Returns: an exit status. */
int cordon_channel_serve_terminal(void);
