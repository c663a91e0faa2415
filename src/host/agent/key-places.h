/* Where the key for a base URL may be. Each function returns CordonKeyPlace, best first. */
#pragma once

#include "agent/model-api.h"
#include "agent/provider-entry.h"
#include "policy/policy.h"

/* One place to look for the key. */
typedef struct {
    char *name; /* of the guest's variable */
    CordonSecretSource source;
    char *value; /* in place of a source, if the settings hold the key itself */
} CordonKeyPlace;

/* A provider with a name of its own never gets a key that is meant for another. */
GPtrArray *cordon_key_places_own(const CordonApi *api, const CordonProviderEntry *entry);

/* For the URL @text, which leads to @host: the settings that speak of it, then the variables. */
GPtrArray *cordon_key_places_usual(const CordonApi *api, const CordonProfile *profile,
                                   const GPtrArray *entries, const char *text, const char *host);
