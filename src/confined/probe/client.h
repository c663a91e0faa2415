/* The small HTTP client with which cordon-probe asks a model server what it is. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef struct {
    char *host;
    guint16 port;
    gboolean tls;
    char *prefix;           /* the path before /v1 or /api; may be empty */
    char *address;          /* numeric; set by the first call that connects */
    const char *key;        /* or NULL */
    const char *const *cas; /* files of extra CAs */
} CordonModelClient;

typedef struct {
    guint status;
    char *server; /* the Server and X-Powered-By headers */
    json_t *json; /* NULL unless the status is 200 and the body an object */
} CordonModelReply;

/* @url may lack a scheme, and may end in /v1. */
CordonModelClient *cordon_model_client_new(const char *url, GError **error);
void cordon_model_client_free(CordonModelClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonModelClient, cordon_model_client_free)

/* A POST of @body, or a GET if it is NULL. Gives up after @seconds of silence. */
CordonModelReply *cordon_model_client_call(CordonModelClient *client, const char *path,
                                           const json_t *body, int seconds, GError **error);
void cordon_model_reply_free(CordonModelReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonModelReply, cordon_model_reply_free)
