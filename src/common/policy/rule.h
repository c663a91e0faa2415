/* Network rules: what a grant says, and whether a connection or a request falls under it. */
#pragma once

#include <glib.h>

typedef struct {
    char *text;        /* canonical spelling; parsing it gives the same rule */
    char *host;        /* lower case, without the leading "*." */
    gboolean wildcard; /* names below @host, and not @host itself */
    guint16 port;      /* 0: 80 and 443 */
    gboolean tcp;      /* relayed without inspection */
    char **methods;    /* NULL: any method, and upgrades. "WEBSOCKET" grants upgrades. */
    char *path;        /* NULL: any path. Only a final star matches across slashes. */
} CordonRule;

/* Parses every form of --allow except presets, which the policy expands. */
CordonRule *cordon_rule_parse(const char *text, GError **error);
void cordon_rule_free(CordonRule *rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonRule, cordon_rule_free)

/* @host comes from cordon_host_normalize() here and below. */
gboolean cordon_rule_matches_name(const CordonRule *rule, const char *host);
gboolean cordon_rule_matches_endpoint(const CordonRule *rule, const char *host, guint16 port);

/*
 * @target is the request target as sent, query included. A rule with a path never matches a
 * target that a server could read as another path (dot segments, however they are spelt).
 * For an upgrade pass CORDON_METHOD_WEBSOCKET as @method. GET also grants HEAD.
 */
#define CORDON_METHOD_WEBSOCKET "WEBSOCKET"
gboolean cordon_rule_matches_request(const CordonRule *rule, const char *method,
                                     const char *target);

/* For a denial: whether any server could take the request for one at or beneath the rule's path. */
gboolean cordon_rule_may_match_request(const CordonRule *rule, const char *method,
                                       const char *target);

/* Whether the rule lets the guest do more than fetch. */
#define CORDON_RULE_GITHUB_FETCH "POST github.com/*/*/git-upload-pack"
gboolean cordon_rule_can_write(const CordonRule *rule);

/* Returns: @name in lower case with no final dot; NULL if it is an address or no DNS name. */
char *cordon_host_normalize(const char *name);

/* Splits "host", "host:port" or "[v6]:port". @port is 0 when absent; @host is not checked. */
gboolean cordon_endpoint_split(const char *text, char **host, guint16 *port, GError **error);
gboolean cordon_port_parse(const char *text, guint16 *port, GError **error);

/*
 * Returns: the narrowest everyday argument of `cordon allow` for a refusal. With @method and
 * @target it is a request rule; with neither, a host rule, or a tcp: rule if @tcp.
 */
char *cordon_rule_suggest(const char *host, guint16 port, gboolean tcp, const char *method,
                          const char *target);
