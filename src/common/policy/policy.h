/* Flags and settings files, merged into one checked policy; and the decisions made from it. */
#pragma once

#include "base/arch.h"
#include "base/option.h"
#include "policy/address.h"
#include "policy/base-url.h"
#include "policy/devcontainer.h"
#include "policy/rule.h"
#include "policy/yaml.h"

#include <jansson.h>

/* Ollama's port, whatever the server, because that is where clients look unasked. */
#define CORDON_BRIDGE_PORT 11434

/* Where a secret's value comes from; exactly one is set. The value itself is never in a policy. */
typedef struct {
    char *variable, *file, *command;
} CordonSecretSource;

/* One binding. A name bound to two hosts appears twice. */
typedef struct {
    char *name; /* the guest's variable, which holds the placeholder */
    char *host;
    guint16 port; /* 0: any port that is granted */
    char *path;   /* the value goes only to this and what is beneath it; NULL: to any */
    CordonSecretSource source;
} CordonSecret;

typedef struct {
    char *host;
    guint16 port;
    char *address; /* numeric, no brackets */
    guint16 address_port;
} CordonResolve;

typedef struct {
    guint16 host_port, guest_port;
} CordonPublish;

/* How surely a `hide` was written with this project in mind. */
typedef enum {
    CORDON_HIDE_STANDING, /* for many projects, most of which lack the file */
    CORDON_HIDE_PROJECT,
    CORDON_HIDE_FLAG,
} CordonHideScope;

/* Where a pattern of policy->hide came from, for project/hide.h. */
typedef struct {
    char *pattern;
    char *label; /* escaped: "--hide", or "FILE:LINE:COLUMN: hide" */
    CordonHideScope scope;
} CordonHideSource;

/* `setup:` or `prepare:`. All hold strings; no steps means run->len == 0. */
typedef struct {
    GPtrArray *run;    /* shell commands, for the guest */
    GPtrArray *allow;  /* rules as written; see cordon_policy_for_steps() */
    GPtrArray *inputs; /* project paths whose content keys the cache; empty: the usual lockfiles */
    gboolean allow_given; /* an `allow:` was written, even an empty one; not in the JSON */
} CordonSteps;

/*
 * Strings are NULL and numbers 0 when unset: the user of a field owns its default. Arrays are
 * never NULL, and those of strings are NULL-terminated (pdata is a vector even when empty).
 */
typedef struct {
    char *project; /* absolute root, or NULL */

    char *name, *image;
    char *debian_mirror, *debian_security_mirror; /* URLs with no login and no final slash */
    char *arch;                                   /* see cordon_policy_arch() */
    char *accel;                                  /* "kvm", "tcg", or NULL for auto */
    guint64 cpus, memory, disk;
    gboolean standby;
    GPtrArray *env; /* "NAME=VALUE", each name once */

    GPtrArray *include, *hide, *out; /* as written */
    GPtrArray *ro;                   /* absolute */
    GPtrArray *hide_sources;         /* CordonHideSource; not in the JSON */
    gboolean no_history, no_hooks;
    char *from;
    gboolean continue_run;
    char *continue_name;

    char *result; /* absolute */
    gboolean apply, discard, live;
    GPtrArray *approve; /* globs. Not in the JSON: an apply asks today's settings */

    GPtrArray *rules;       /* CordonRule: presets expanded, secrets' hosts added */
    GPtrArray *public_only; /* texts of rules cut from a wildcard, which reach no further than it */
    GPtrArray *mirrors;     /* CordonMirrors, for each preset; not in the JSON */
    GPtrArray *deny;        /* rules as text, in their one spelling */
    GPtrArray *denials;     /* CordonRule: the same, parsed. They beat every grant */
    GPtrArray *secrets;     /* CordonSecret */
    GPtrArray *resolves;    /* CordonResolve */
    GPtrArray *upstream_cas; /* absolute paths */
    GArray *host_ports;      /* guint16 */
    GArray *publish;         /* CordonPublish */
    gboolean untrusted;
    gboolean provider_tools; /* hosted providers may fetch and run things for the guest */

    GPtrArray *local_models;
    char *model_server;           /* URL */
    CordonSecretSource model_key; /* all NULL: the server needs none */

    char *anthropic_base_url, *openai_base_url; /* as written; only an agent's run acts on them */
    CordonBaseUrl *base_url;                    /* the provider that such a run settled on */

    guint64 timeout; /* seconds */
    guint64 max_requests, max_upload, max_tokens, max_connections;

    CordonSteps setup, prepare;
    gboolean prepare_skipped; /* a file that is not trusted has such steps; not in the JSON */

    CordonBuild build;
    CordonDevcontainer *devcontainer; /* nullable: the project's, if trusted; not in the JSON */
    guint inherited_steps; /* how many of `prepare:` come from settings weaker than that */

    GPtrArray *notices; /* escaped lines that the command must pass on; not in the JSON */
} CordonPolicy;

/* Ends with a NULL name. `-p` is "publish", `-e` is "env"; "continue" has an optional value. */
extern const CordonOption cordon_policy_options[];

CordonPolicy *cordon_policy_new(void);
void cordon_policy_free(CordonPolicy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonPolicy, cordon_policy_free)

/*
 * Merges, weakest first: @profile, the user's defaults, the project's cordon.yaml, the user's
 * entries for @project, @flags. Any argument may be NULL. @profile and @flags end with a NULL name
 * and use long option names; flags that are not policy options are passed over. @profile holds
 * an agent's own settings, which --untrusted keeps.
 */
CordonPolicy *cordon_policy_load(const CordonFlag *flags, const char *project,
                                 const CordonFlag *profile, GError **error);

/* Returns: only the `approve` of that policy, for which no file of the project is read. */
GStrv cordon_policy_load_approvals(const char *project, GError **error);

/* Applies one option as a flag would: "allow" on a running workspace, say. May read files. */
gboolean cordon_policy_set(CordonPolicy *policy, const char *name, const char *value,
                           GError **error);

/* The same for one rule, which is no preset. @kind is "allow" or "deny". */
gboolean cordon_policy_amend(CordonPolicy *policy, const char *kind, const char *rule,
                             GError **error);

/* Takes @url, and binds its key, which comes from @source, to it and to nothing else. */
gboolean cordon_policy_set_base_url(CordonPolicy *policy, CordonBaseUrl *url,
                                    const CordonSecretSource *source, GError **error);

/* The same machine and files with the grants of @steps only: no secrets, models or ports. */
CordonPolicy *cordon_policy_for_steps(const CordonPolicy *policy, const CordonSteps *steps,
                                      GError **error);

/* No I/O either way, so the confined gateway can use them. Holds -e values but no secret's. */
json_t *cordon_policy_to_json(const CordonPolicy *policy);
CordonPolicy *cordon_policy_from_json(const json_t *json, GError **error);
/* The one that a workspace keeps among its @facts. */
CordonPolicy *cordon_policy_from_facts(const json_t *facts, GError **error);

/* For the record and other eyes: the same JSON with -e values and secrets' sources left out. */
json_t *cordon_policy_describe(const CordonPolicy *policy);

/* The guest's architecture: the one that was asked for, or else the host's. */
CordonArch cordon_policy_arch(const CordonPolicy *policy);

/* Decisions. @host comes from cordon_host_normalize(). */

typedef enum {
    CORDON_ROUTE_REFUSED,
    CORDON_ROUTE_HTTP,
    CORDON_ROUTE_TCP
} CordonRoute;

/* Whether any rule names @host, on any port, and it is not denied outright. */
gboolean cordon_policy_allows_name(const CordonPolicy *policy, const char *host);

/*
 * How a connection is carried. @grant (optional) is for cordon_address_check(). "localhost" on a
 * --host-port is TCP and PINNED. Where both kinds of rule match, TCP wins unless a secret is bound.
 */
CordonRoute cordon_policy_route(const CordonPolicy *policy, const char *host, guint16 port,
                                CordonGrant *grant);
gboolean cordon_policy_allows_request(const CordonPolicy *policy, const char *host, guint16 port,
                                      const char *method, const char *target);
/* Whether a denial refuses this, so that no grant would help. @method and @target are nullable. */
gboolean cordon_policy_denies(const CordonPolicy *policy, const char *host, guint16 port,
                              const char *method, const char *target);

/* Returns: (transfer none): the --resolve entry for this endpoint, or NULL. */
const CordonResolve *cordon_policy_find_resolve(const CordonPolicy *policy, const char *host,
                                                guint16 port);
gboolean cordon_secret_is_bound(const CordonSecret *secret, const char *host, guint16 port);

/* Reads the variable or file, or runs the user's command. Wipe the result after use. */
char *cordon_secret_source_read(const CordonSecretSource *source, GError **error);

/* Has a source's @variable stand for @value in this process alone: no child inherits it. */
void cordon_secret_variable_hold(const char *variable, const char *value);
gboolean cordon_secret_variable_is_set(const char *variable);

/* Whether @secret's path, if it has one, covers the request target @target. */
gboolean cordon_secret_covers(const CordonSecret *secret, const char *target);

/* For `cordon plan`. @private_files: the run sees files that are not public. */
json_t *cordon_policy_plan_json(const CordonPolicy *policy, gboolean private_files);
char *cordon_policy_plan_text(const CordonPolicy *policy, gboolean private_files);
