/*
 * What the guest may ask of a model: the bridge to a server on the host, and the body rules for
 * hosted providers. A pure library: the gateway reads a whole request, asks for a verdict, and
 * does the I/O. A CordonBridge is immutable, so threads share it.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_MODEL_BODY_MAX (32u << 20)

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

void cordon_model_verdict_free(CordonModelVerdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonModelVerdict, cordon_model_verdict_free)

/* An error in @api's own shape: a spent budget, a body too large, a server that is gone. */
GBytes *cordon_model_error_body(CordonApi api, const char *message);

/* The same as the last event of a stream that the server broke off. */
GBytes *cordon_model_error_event(CordonApi api, const char *message);

/* The bridge. @server is what cordon_model_server_find() returned (find.h). */
typedef struct CordonBridge CordonBridge;
CordonBridge *cordon_bridge_new(const json_t *server, GError **error);
void cordon_bridge_free(CordonBridge *bridge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBridge, cordon_bridge_free)
CordonModelVerdict *cordon_bridge_decide(const CordonBridge *bridge,
                                         const CordonModelRequest *request);

/* Hosted providers. NONE: not a model call, so stream it through untouched. */
CordonApi cordon_provider_api(const char *host, const char *target);

/*
 * For a model call that the rules granted. If it passes, send @body (the guest's bytes, decoded:
 * drop Content-Encoding) with the guest's own method, target and headers. Ask for an unencoded
 * reply, so that it can be metered. @provider_tools is the user's grant of that name.
 */
CordonModelVerdict *cordon_provider_decide(CordonApi api, const CordonModelRequest *request,
                                           gboolean provider_tools);

/* Counts tokens in a reply's body, streamed or not, in bounded memory. Feed it after relaying. */
typedef struct CordonMeter CordonMeter;
typedef struct {
    guint64 input, output; /* input includes cached tokens */
} CordonTokens;

CordonMeter *cordon_meter_new(CordonApi api, gsize request_size);
void cordon_meter_feed(CordonMeter *meter, const void *bytes, gsize size);
/*
 * Missing counts are estimated from the events and the size of the request. @cancelled: the guest
 * hung up, perhaps before any reply; the server may have read the prompt all the same.
 */
CordonTokens cordon_meter_finish(CordonMeter *meter, gboolean cancelled);
void cordon_meter_free(CordonMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMeter, cordon_meter_free)

/* Returns: a warning for the user if the server seems to have cut this prompt, else NULL. */
char *cordon_bridge_cut_warning(const CordonModelVerdict *verdict, CordonTokens tokens);
