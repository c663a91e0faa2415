/*
 * What a workspace remembers of the login tokens that its runs have held: enough to recognise one
 * after the stored login has been renewed or deleted, but not the token.
 */
#pragma once

#include <glib.h>

/* Of one spelling of one token. */
typedef struct {
    guint64 hash, size;
} CordonFingerprint;

#define CORDON_FINGERPRINTS_FILE "fingerprints.json"

typedef struct CordonFingerprints CordonFingerprints;

/* Returns: an array of CordonFingerprint. */
GArray *cordon_fingerprints_take(const char *const *tokens);
/* Adds such an array to those of the workspace in @folder. */
gboolean cordon_fingerprints_add(const char *folder, const GArray *prints, GError **error);

/* The code is CORDON_ERROR_NOT_FOUND if the workspace has had no login. */
CordonFingerprints *cordon_fingerprints_load(const char *folder, GError **error);
void cordon_fingerprints_free(CordonFingerprints *prints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonFingerprints, cordon_fingerprints_free)

/* Whether @bytes hold one of the tokens, in any of its usual spellings. */
gboolean cordon_fingerprints_find(const CordonFingerprints *prints, const void *bytes, gsize size);
