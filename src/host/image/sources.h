/* Where this host gets Debian. cordon itself knows no mirror. */
#pragma once

#include "messages/debian.h"
#include "policy/policy.h"

typedef struct {
    /* With no final slash, and perhaps a login. A host's apt may have none for security. */
    char *urls[CORDON_DEBIAN_ARCHIVES];
} CordonSources;

/* From @policy, or else the host's apt, or else the defaults of its mmdebstrap. */
gboolean cordon_sources_find(const CordonPolicy *policy, CordonSources *sources, GError **error);
void cordon_sources_clear(CordonSources *sources);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonSources, cordon_sources_clear)

/* Returns: their URLs with no login, to be shown, stored or told to a guest. */
GStrv cordon_sources_public(const CordonSources *sources);

/* Adds the proxies of the host's apt to @env, where that names none. */
GStrv cordon_sources_add_proxies(GStrv env);
