/*
 * Reading a provider out of an agent's settings. In a profile, "providers.*.url" is a field of a
 * settings file, and the star a provider's name.
 */
#pragma once

#include "agent/profile.h"
#include "base/json.h"

/* What the agent's settings say of one provider. */
typedef struct {
    const CordonUrlSource *source;
    char *path; /* of the strongest file */
    json_t *settings;
    json_t *doubtful;    /* the part of those from files that a guest could have written */
    char *doubtful_path; /* of the strongest such file; or NULL */
    char *name;          /* for the star; or NULL */
} CordonProviderEntry;

/* Returns: (nullable): the host's value of it, unless that is empty. */
const char *cordon_provider_variable(const char *name);

/* Without a name, this stops at the star. */
json_t *cordon_provider_walk(const CordonProviderEntry *entry, const char *field);

const char *cordon_provider_last_name(const char *field);

/* Whether a guest could have written @field (nullable). */
gboolean cordon_provider_is_doubtful(const CordonProviderEntry *entry, const char *field);

/* A guest's choice of key could be any file or variable, a command, or a stranger's account. */
const char *cordon_provider_own_text(const CordonProviderEntry *entry, const char *field);

/* Returns: the variable that @text stands for, in any agent's spelling, or NULL. */
char *cordon_provider_referred_variable(const char *text);

const char *cordon_provider_url(const CordonProviderEntry *entry);

gboolean cordon_provider_has_star(const CordonProviderEntry *entry);

/* Returns: a CordonProviderEntry for each of the sources of @access. */
GPtrArray *cordon_provider_read_entries(const CordonProfile *profile, const CordonAccess *access,
                                        const char *project, GError **error);
