/* The small HTTP client with which cordon-probe asks a model server what it is. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <openssl/ssl.h>

typedef struct {
    const char *host;
    guint16 port;
    gboolean tls;
    const char *prefix; /* the path before /v1 or /api; may be empty */
    const char *key;    /* or NULL */
    SSL_CTX *context;   /* made on first use */
} CordonModelClient;

typedef struct {
    guint status;
    char *server; /* the Server and X-Powered-By headers */
    json_t *json; /* NULL unless the status is 200 and the body an object */
} CordonModelReply;

void cordon_model_client_clear(CordonModelClient *client);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonModelClient, cordon_model_client_clear)

/* A POST of @body, or a GET if it is NULL. Gives up after @seconds of silence. */
CordonModelReply *cordon_model_client_call(CordonModelClient *client, const char *path,
                                           const json_t *body, int seconds, GError **error);
void cordon_model_reply_free(CordonModelReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonModelReply, cordon_model_reply_free)
