/* What nghttp2 reports, turned into changes to a session's streams. */
#pragma once

#include "gateway/http2/state.h"

/* Returns: callbacks whose user data is a CordonSession. */
nghttp2_session_callbacks *cordon_session_callbacks_new(void);
/* Tells a peer that has overstepped a limit to go away. Takes @error. */
void cordon_session_dismiss(CordonSession *session, GError *error);
