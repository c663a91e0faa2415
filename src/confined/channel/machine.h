/* `cordon-channel machine`: all that one QEMU and its guest say. See messages/channel.h. */
#pragma once

/* Serves until cordon closes the monitor's line. Returns: an exit status. */
int cordon_channel_serve_machine(void);
