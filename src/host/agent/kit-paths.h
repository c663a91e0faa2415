/* Host paths that the user's files name: where the guest has them, and who may name them. */
#pragma once

#include "agent/kit.h"

/* A file that names others. */
typedef struct {
    const char *path; /* on the host, as the agent opens it */
    gboolean is_own;  /* it is neither a project's, nor a stranger's, nor what a guest wrote */
} CordonKitSource;

/* Whether the guest has @real at the same path: in the project, or in a --ro folder. */
gboolean cordon_kit_is_shared(const CordonKit *kit, const char *real);

/* Returns: @text as an absolute path, if it is one or starts with ~/ or $HOME/; else NULL. */
char *cordon_kit_expand(const CordonKit *kit, const char *text);

/* Returns: where the host's @path belongs, relative to the guest's home folder. */
char *cordon_kit_place(const CordonKit *kit, const char *path);

/*
 * Brings the file at @path, which @source names, to @place (NULL: where it belongs). Returns: its
 * absolute path in the guest; or NULL, with the reason noted.
 */
char *cordon_kit_fetch(CordonKit *kit, const CordonKitSource *source, const char *path,
                       const char *place);
