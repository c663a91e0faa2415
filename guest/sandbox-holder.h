/*
 * A command or a watcher must outlive the call that started it, a pause and the server. So each has
 * a holder, a process in a session of its own that later calls find by an abstract socket.
 */
#pragma once

#include "sandbox-order.h"

bool copy_stream(int from, int to);
int open_socket(const char *kind, uint32_t pid, bool listens);
/* Both ends are this program, so the order goes as it lies in memory. Returns -1 for no holder. */
int call_holder(const char *kind, uint32_t pid);
int take_call(int listener, CordonSandboxOrder *asked);
/* A holder's reply is a CordonFault or 0, and then the reason or the answer. */
void reply(int fd, uint8_t fault, const char *text);
void relay_reply(int holder, const char *what);
/* Returns only in the new holder, with the line on which it owes its first reply. */
int become_holder(const char *what);
_Noreturn void give_up(int line, const char *action);
