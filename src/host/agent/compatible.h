/* Finding the provider that the user has chosen by its URL, and where its key may be. */
#pragma once

#include "agent/key-places.h"

typedef struct {
    const CordonAccess *access; /* one of the profile's `compatible` */
    char *origin;               /* what named the URL, for messages */
    CordonBaseUrl *url;         /* with its calls, and no key yet */
    GPtrArray *places;          /* CordonKeyPlace, best first; at least one */
} CordonCompatible;

/*
 * Sets @found, which stays NULL if nothing names a URL. @key is the variable of the profile's key
 * that is at hand, or NULL. A file that a guest could have written names no URL and no key.
 */
gboolean cordon_compatible_find(const CordonProfile *profile, const CordonPolicy *policy,
                                const char *key, CordonCompatible **found, GError **error);

/* The same for a provider that the agent's settings describe, but do not choose. */
gboolean cordon_compatible_guess(const CordonProfile *profile, const CordonPolicy *policy,
                                 CordonCompatible **found, GError **error);

void cordon_compatible_free(CordonCompatible *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonCompatible, cordon_compatible_free)
