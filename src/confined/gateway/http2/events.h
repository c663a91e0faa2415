/* What nghttp2 reports, turned into changes to a session's streams. */
#pragma once

#include "gateway/http2/state.h"

/* Returns: callbacks whose user data is a CordonHttp2. */
nghttp2_session_callbacks *cordon_http2_callbacks_new(void);
/* Tells a peer that has overstepped a limit to go away. Takes @error. */
void cordon_http2_dismiss(CordonHttp2 *session, GError *error);
