/* A request to a model, and what the gateway is to do with it. */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_API_NONE,
    CORDON_API_OPENAI, /* chat, completions, embeddings */
    CORDON_API_RESPONSES,
    CORDON_API_ANTHROPIC,
    CORDON_API_OLLAMA,
    CORDON_API_GEMINI,
} CordonApi;

typedef struct {
    const char *method, *target;  /* as sent, query included */
    const char *content_encoding; /* the header, or NULL */
    gboolean upgrade;
    const char *body;
    gsize size;
} CordonModelRequest;

typedef struct {
    CordonApi api;
    guint status;             /* 0: send @body upstream. Otherwise answer the guest with it. */
    GBytes *body;             /* never NULL */
    const char *content_type; /* of @body; NULL if it was not checked and keeps the guest's */
    char *refusal;            /* why, for the record, when the answer is a refusal */
    char *target;  /* the bridge's upstream request: POST, this target, no header of the guest's */
    char *model;   /* for the record; may be NULL */
    char *dropped; /* unknown fields left out, comma separated, for the record; or NULL */
    guint64 context; /* where this server silently cuts prompts, else 0 */
    gsize text_size; /* how much text the request holds, media aside */
} CordonModelVerdict;

/* Takes @body. */
CordonModelVerdict *cordon_verdict_new(CordonApi api, guint status, GBytes *body);
CordonModelVerdict *cordon_verdict_refuse(CordonApi api, guint status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void cordon_model_verdict_free(CordonModelVerdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonModelVerdict, cordon_model_verdict_free)

/* An error in @api's own shape: a spent budget, a body too large, a server that is gone. */
GBytes *cordon_model_error_body(CordonApi api, const char *message);

/* The same as the last event of a stream that the server broke off. */
GBytes *cordon_model_error_event(CordonApi api, const char *message);
