/* Agent profiles: data/agents/NAME.yaml, with the user's CONFIG/agents/NAME.yaml laid over it. */
#pragma once

#include "base/json.h"
#include "policy/yaml.h"

/* Where an agent's own settings keep a base URL and its key. Fields that are not set are NULL. */
typedef struct {
    GStrv files;
    char *url, *chosen;
    GStrv key;
    char *key_variable, *key_command, *key_suffix;
    char *variables;
} CordonUrlSource;

/* One way for an agent to reach a model. Vectors are never NULL. */
typedef struct {
    char *variable; /* for a key, with the next three */
    GStrv hosts;
    gboolean after_login; /* a stored login is preferred to that key */
    GStrv model_prefixes; /* what its models start with in the user's settings */
    char *api;            /* for a base URL, with the next two */
    GStrv paths;
    GPtrArray *sources; /* CordonUrlSource */
    GStrv allow, env;
    char *setup; /* shell text that runs before the profile's start; never NULL */
} CordonAccess;

/* Whether @model has one of the prefixes of @key. */
gboolean cordon_access_serves(const CordonAccess *key, const char *model);

typedef struct {
    char *name, *title;
    char *release; /* the version to install */
    char *npm;     /* the package, or NULL */
    char *native;  /* the one optional dependency that it needs, as a shell word; or NULL */
    GStrv install, install_allow;
    char *check; /* shell text that shows that the install works; NULL for the usual */

    GPtrArray *settings; /* option names and values, alternating */
    GStrv env;
    char *start;
    GStrv continue_words, resume_words; /* its own for those two options, such as "-c" */
    GStrv host_commands; /* its subcommands that change its own set-up, such as "mcp add" */

    GPtrArray *keys;       /* CordonAccess, in order of preference */
    GPtrArray *compatible; /* CordonAccess: the kinds of base URL that it can use */
    CordonAccess *local;   /* NULL if it cannot use a local server */
    CordonAccess *login;   /* NULL if it has no sign-in */
    char *sign_in, *renew;
    GStrv sign_in_allow, login_files;

    GStrv comfort, history; /* relative to the home folder */
    gboolean bare; /* the user has emptied the first, and so wants none of their set-up copied */
    GStrv moved;   /* such a path and "$VARIABLE/REST", where the host has it; alternating */
    GStrv imports, memory; /* more such paths; docs/agents.md has the meaning of each */
    GStrv bring;           /* as the user writes a path */
    GStrv project_files;   /* relative to the project */
    GStrv model_variables;
    json_t *leave; /* a path -> why it does not come, and the fix */
    json_t *files; /* a settings file's path -> its entry, with each list as an array */
} CordonProfile;

/* The code is CORDON_ERROR_NOT_FOUND if there is no such profile. */
CordonProfile *cordon_profile_load(const char *name, GError **error);
gboolean cordon_profile_exists(const char *name);
void cordon_profile_free(CordonProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonProfile, cordon_profile_free)

/* Returns: where its login is stored. */
char *cordon_profile_login_path(const CordonProfile *profile);
gboolean cordon_profile_has_login(const CordonProfile *profile);
