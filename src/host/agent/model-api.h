/* The APIs that a provider with a base URL may speak, and their usual variables. */
#pragma once

#include "agent/profile.h"

typedef struct {
    const char *name;
    const char *urls[3], *keys[3]; /* variables */
    const char *paths[4];
    const char *version; /* what the paths begin with, and so is not wanted at the URL's end */
} CordonApi;

/* Returns: one with no name and empty lists, if @access names none of them. */
const CordonApi *cordon_api_of(const CordonAccess *access);
gboolean cordon_api_is_key_of_another(const CordonApi *api, const char *key);
