/* A call for the inside of a sandbox, turned into an order for the guest's helper. No I/O. */
#pragma once

#include "base/json.h"
#include "serve/call.h"
#include "wire/sandbox.h"

typedef struct {
    CordonSandboxOrder order; /* owns its strings */
    json_t *variables;        /* (nullable) of the command that it starts */
    GBytes *input;            /* (nullable) follows the order */
} CordonChore;

void cordon_chore_free(CordonChore *chore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonChore, cordon_chore_free)

/* Whether the messages of this call of the Connect protocol, both ways, come in envelopes. */
gboolean cordon_chore_is_streamed(const CordonCall *call);
/* Fails unless there is such a procedure, and its body is in the form that it takes. */
gboolean cordon_chore_check_rpc(const CordonCall *call, GError **error);
/* @message is without its envelope. */
CordonChore *cordon_chore_from_rpc(const CordonCall *call, const void *message, gsize size,
                                   GError **error);
/* The same for each message of StreamInput. Only the first has a pid. */
CordonChore *cordon_chore_from_input(const void *message, gsize size, GError **error);
/* For /files. The path of an upload is "" if its parts name their own. */
CordonChore *cordon_chore_for_files(const CordonCall *call, GError **error);

/* Returns: @path as the guest's user means it, absolute and clean. */
char *cordon_chore_resolve(const CordonChore *chore, const char *path, GError **error);

/*
 * Looks at the start of @bytes. Sets @size to that of the first envelope's message, which follows
 * its header, or to -1 if that is not all there yet.
 */
gboolean cordon_chore_find_envelope(const guint8 *bytes, gsize count, gssize *size, GError **error);
