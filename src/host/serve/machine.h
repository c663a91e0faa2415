/* What the server does to the workspace of a sandbox, through the client library. */
#pragma once

#include "client/session.h"
#include "serve/terms.h"

/* Fails with CORDON_ERROR_NOT_FOUND unless @id is a sandbox's workspace, and has its disk. */
CordonWorkspace *cordon_serve_machine_load(const char *id, GError **error);

/* These two return facts to note: the sizes, "policy" and "denied". See sandbox.h. */
json_t *cordon_serve_machine_start(const char *id, const CordonTerms *terms, const json_t *facts,
                                   GError **error);
/* Gives a stopped workspace the policy that @facts now ask for. The user's own denials stay. */
json_t *cordon_serve_machine_govern(const char *id, const CordonTerms *terms, const json_t *facts,
                                    GError **error);

/* Whether a budget or --timeout has cut it off. It then runs for some seconds, to no purpose. */
gboolean cordon_serve_machine_is_halted(const CordonWorkspace *workspace);
/* Does nothing to one that has stopped. */
gboolean cordon_serve_machine_stop(const CordonWorkspace *workspace, gboolean *saved,
                                   GError **error);
gboolean cordon_serve_machine_resume(const char *id, gboolean boot, GError **error);
/* Leaves only its record, which gains @reason; with NULL, nothing. A missing one is no error. */
gboolean cordon_serve_machine_drop(const char *id, const char *reason, GError **error);
