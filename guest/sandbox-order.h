/* The order that this process carries out, and failing it. */
#pragma once

#include "init.h"

#include "wire/sandbox.h"

enum {
    CHUNK = 48 * 1024,
    KEEPALIVE_MS = 30 * 1000,
};

extern CordonSandboxOrder order;

bool read_order(void);
_Noreturn __attribute__((format(printf, 2, 3))) void fail(CordonFault fault, const char *message,
                                                          ...);
CordonFault fault_of(int cause);
void must(bool done, const char *action, const char *subject);
