/*
 * What a guest remembers about its gateway, and so must outlast it: the CA and the placeholders.
 * They are stored as {"version", "certificate", "key", "placeholders": {NAME: placeholder}}.
 */
#pragma once

#include "gateway/tls.h"

#include <jansson.h>

typedef struct {
    const char *path; /* for messages only */
    int stored;       /* to read, or -1 if the workspace has none yet */
    int draft;        /* to write, if what is stored will not do */
} CordonIdentityFiles;

/*
 * A stored CA replaces *@authority. Each name in @values gets a placeholder.
 * Returns: {"certificate", "placeholders" of those names, "drafted"}, and so no key.
 */
json_t *cordon_identity_load(const CordonIdentityFiles *files, CordonAuthority **authority,
                             json_t *values, GError **error);
