/*
 * The check on all that the gateway says (see gateway.h). It reads what the guest sends and may
 * have fallen to it, so the supervisor uses nothing of a message but the copy that is made here.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Where and when a message came. */
typedef enum {
    CORDON_FROM_START,   /* the control socket, in answer to "configure" */
    CORDON_FROM_CONTROL, /* the control socket, after that */
    CORDON_FROM_LINE,
} CordonGatewaySource;

/*
 * Returns: (transfer full): a copy of @message in which all text is safe for a terminal; or NULL if
 * its op or event may not come from @source, or a field is unknown, missing, or of the wrong type
 * or size.
 */
json_t *cordon_gateway_check(CordonGatewaySource source, const json_t *message);
