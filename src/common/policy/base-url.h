/* A model provider that the user chose by its URL. No I/O. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef struct {
    char *text;            /* in its one spelling, with no final slash; safe between any quotes */
    char *host, *endpoint; /* the second is HOST:PORT */
    guint16 port;
    gboolean tls;
    char *prefix;     /* its path; may be empty */
    GPtrArray *calls; /* CordonRule: the model's paths, beneath the prefix */
    char *key;        /* the name of the secret that goes to those, and nowhere else */
    char *name;       /* what the agent's own settings call it, or NULL; not in the JSON */
} CordonBaseUrl;

/* No error quotes more of @text than its host and port, since a URL may hold a key. */
CordonBaseUrl *cordon_base_url_parse(const char *text, GError **error);
void cordon_base_url_free(CordonBaseUrl *url);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBaseUrl, cordon_base_url_free)

/* Adds a POST to @path, which may end in a star, to its calls. */
gboolean cordon_base_url_add_call(CordonBaseUrl *url, const char *path, GError **error);

json_t *cordon_base_url_to_json(const CordonBaseUrl *url);
CordonBaseUrl *cordon_base_url_from_json(const json_t *json, GError **error);

/* Whether its server could take this for a request beneath it. @url may be NULL. */
gboolean cordon_base_url_may_cover(const CordonBaseUrl *url, const char *host, guint16 port,
                                   const char *target);

/*
 * Whether a request to an endpoint that the secret @name is bound to may carry it. That takes TLS,
 * except for the key of @url (may be NULL), which takes one of its calls, made as it says.
 */
gboolean cordon_base_url_lets_key_go(const CordonBaseUrl *url, const char *name, gboolean tls,
                                     const char *method, const char *target);
