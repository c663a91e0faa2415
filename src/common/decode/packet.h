/*
 * Receiving what wire/protocol.h and wire/service.h describe.
 *
 * Calls that read a descriptor block, and return false with errno set: EPROTO for a malformed
 * packet, ECONNRESET for a stream that ended early. The strings that a call yields are views into
 * its reader or its buffer.
 */
#pragma once

#include "wire/protocol.h"
#include "wire/service.h"

bool cordon_wire_read(int fd, void *bytes, size_t count);
bool cordon_packet_receive(int fd, size_t max_length, CordonBuffer *body);

/* What a guest sends too. */
bool cordon_exec_event_decode(CordonReader *body, CordonExecEvent *event);
bool cordon_wire_record_receive(int fd, CordonBuffer *storage, CordonWireRecord *record);

/* What only the host sends. The caller frees each array in the result, even after a failure. */
void cordon_wakeup_decode(CordonReader *body, CordonWakeup *wakeup);
bool cordon_setup_decode(CordonReader *body, CordonSetup *setup);
bool cordon_exec_request_decode(CordonReader *body, CordonExecRequest *request);
bool cordon_tree_request_decode(CordonReader *body, CordonTreeRequest *request);
