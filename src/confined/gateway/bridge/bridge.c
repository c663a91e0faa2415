/*
 * The bridge's routes. A model server has no notion of a less trusted client: whoever may ask for
 * a completion may also delete a model or read a host file, often under the same /v1/. So routes
 * are exact pairs of method and path, and only inference goes upstream. Listings are answered
 * here, from what was learnt before the guest started.
 */
#include "gateway/bridge/bridge.h"

#include "base/error.h"
#include "base/json.h"
#include "gateway/bridge/body.h"
#include "gateway/bridge/copy.h"
#include "gateway/bridge/items.h"

#include <string.h>

/* No tokenizer packs more text than this into a token, on average over a prompt. */
enum {
    BYTES_PER_TOKEN_MAX = 8
};

struct CordonBridge {
    json_t *server;
    const json_t *models;
};

typedef struct {
    const char *path;
    CordonApi api;
    const CordonField *schema;
} Inference;

static const Inference inferences[] = {
    { "/v1/chat/completions", CORDON_API_OPENAI, cordon_schema_chat },
    { "/v1/completions", CORDON_API_OPENAI, cordon_schema_completions },
    { "/v1/embeddings", CORDON_API_OPENAI, cordon_schema_embeddings },
    { "/v1/responses", CORDON_API_RESPONSES, cordon_schema_responses },
    { "/v1/messages", CORDON_API_ANTHROPIC, cordon_schema_messages },
    { "/v1/messages/count_tokens", CORDON_API_ANTHROPIC, cordon_schema_messages },
    { "/api/chat", CORDON_API_OLLAMA, cordon_schema_ollama },
    { "/api/generate", CORDON_API_OLLAMA, cordon_schema_ollama },
    { "/api/embed", CORDON_API_OLLAMA, cordon_schema_ollama },
    { "/api/embeddings", CORDON_API_OLLAMA, cordon_schema_ollama },
};

CordonBridge *cordon_bridge_new(const json_t *server, GError **error)
{
    const json_t *models = json_object_get(server, "models");
    gboolean ok = json_array_size(models) > 0 && cordon_json_string(server, "kind");

    for (gsize i = 0; ok && i < json_array_size(models); i++)
        ok = cordon_json_string(json_array_get(models, i), "name") &&
             cordon_json_string(json_array_get(models, i), "id");
    if (!ok) {
        cordon_fail(error, "the description of the model server is incomplete");
        return NULL;
    }

    CordonBridge *bridge = g_new0(CordonBridge, 1);
    bridge->server = json_deep_copy(server);
    bridge->models = json_object_get(bridge->server, "models");
    return bridge;
}

void cordon_bridge_free(CordonBridge *bridge)
{
    json_decref(bridge->server);
    g_free(bridge);
}

static gboolean is_ollama(const CordonBridge *bridge)
{
    return g_str_equal(cordon_json_string(bridge->server, "kind"), "ollama");
}

static gsize untagged_length(const char *name)
{
    return strlen(name) - (g_str_has_suffix(name, ":latest") ? strlen(":latest") : 0);
}

static const json_t *find_model(const CordonBridge *bridge, const json_t *asked, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    const char *wanted = cordon_body_text(asked);

    for (gsize i = 0; i < json_array_size(bridge->models); i++) {
        const json_t *model = json_array_get(bridge->models, i);
        const char *name = cordon_json_string(model, "name");
        gsize length = untagged_length(name);

        if (wanted && untagged_length(wanted) == length && memcmp(wanted, name, length) == 0)
            return model;
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    cordon_fail(error, "the model \"%.80s\" is not bridged; use %s, or start with --local-model",
                wanted ? wanted : "", names->str);
    return NULL;
}

/* Shared values are copied: threads must not touch each other's reference counts or marks. */
static json_t *copy_member(const json_t *object, const char *key)
{
    json_t *copy = json_deep_copy(json_object_get(object, key));

    return copy ? copy : json_object();
}

static json_t *list_openai(const CordonBridge *bridge)
{
    json_t *list = json_array();

    for (gsize i = 0; i < json_array_size(bridge->models); i++)
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:i, s:s}", "id",
                            cordon_json_string(json_array_get(bridge->models, i), "name"), "object",
                            "model", "created", 0, "owned_by", "cordon"));
    return json_pack("{s:s, s:o}", "object", "list", "data", list);
}

static json_t *list_ollama(const CordonBridge *bridge)
{
    json_t *list = json_array();

    for (gsize i = 0; i < json_array_size(bridge->models); i++) {
        const json_t *model = json_array_get(bridge->models, i);
        const char *name = cordon_json_string(model, "name");
        json_t *entry = copy_member(model, "tags");

        json_object_update_missing_new(entry, json_pack("{s:s, s:s, s:s, s:i, s:s, s:{}}", "name",
                                                        name, "model", name, "modified_at",
                                                        "1970-01-01T00:00:00Z", "size", 0, "digest",
                                                        "0000000000000000", "details"));
        if (cordon_json_int(model, "context"))
            json_object_set_new(entry, "context_length",
                                json_integer(cordon_json_int(model, "context")));
        json_array_append_new(list, entry);
    }
    return json_pack("{s:o}", "models", list);
}

static json_t *version(const CordonBridge *bridge)
{
    const char *text = cordon_json_string(bridge->server, "ollama_version");

    return json_pack("{s:s}", "version", text ? text : "0.0.0");
}

static json_t *health(const CordonBridge *bridge G_GNUC_UNUSED)
{
    return json_pack("{s:s}", "status", "ok");
}

static const struct {
    const char *path;
    json_t *(*make)(const CordonBridge *bridge);
} listings[] = {
    { "/v1/models", list_openai }, { "/api/tags", list_ollama }, { "/api/ps", list_ollama },
    { "/api/version", version },   { "/health", health },
};

/* Takes @value. */
static CordonModelVerdict *answer(CordonApi api, json_t *value)
{
    g_autoptr(json_t) owned = value;

    return cordon_verdict_new(api, 200, cordon_body_write(owned));
}

static CordonModelVerdict *greet(const CordonBridge *bridge)
{
    const char *text = is_ollama(bridge) ? "Ollama is running" : "cordon's model bridge is running";
    CordonModelVerdict *verdict =
        cordon_verdict_new(CORDON_API_OLLAMA, 200, g_bytes_new_static(text, strlen(text)));

    verdict->content_type = "text/plain";
    return verdict;
}

static CordonModelVerdict *show(const CordonBridge *bridge, const CordonModelRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) body = cordon_body_parse(request->body, request->size, FALSE, NULL, &error);
    const json_t *name = json_object_get(body, "model");

    if (json_string_length(name) == 0)
        name = json_object_get(body, "name");

    const json_t *model = body ? find_model(bridge, name, &error) : NULL;
    if (!model)
        return cordon_verdict_refuse(CORDON_API_OLLAMA, 400, "%s", error->message);
    return answer(CORDON_API_OLLAMA, copy_member(model, "show"));
}

static void add_own_fields(const Inference *route, json_t *body)
{
    /* Without this, an OpenAI stream carries no token counts. */
    if (route->api == CORDON_API_OPENAI && route->schema != cordon_schema_embeddings &&
        json_is_true(json_object_get(body, "stream")))
        json_object_set_new(body, "stream_options", json_pack("{s:b}", "include_usage", TRUE));
    /* Replies are kept on the host unless the request says otherwise. */
    if (route->api == CORDON_API_RESPONSES)
        json_object_set_new(body, "store", json_false());
}

static CordonModelVerdict *infer(const CordonBridge *bridge, const Inference *route,
                                 const CordonModelRequest *request)
{
    const char *kind = cordon_json_string(bridge->server, "kind");
    const char *prefix = cordon_json_string(bridge->server, "prefix");
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) dropped = g_string_new(NULL);
    CordonCopyNotes notes = { .dropped = dropped };

    if (route->api == CORDON_API_OLLAMA && !is_ollama(bridge) && !g_str_equal(kind, "other"))
        return cordon_verdict_refuse(route->api, 400,
                                     "the host runs %s, which lacks Ollama's own "
                                     "API; use the OpenAI one under /v1",
                                     kind);

    g_autoptr(json_t) sent = cordon_body_parse(request->body, request->size, FALSE, NULL, &error);
    if (route->api == CORDON_API_RESPONSES)
        cordon_items_make_plain(sent);

    g_autoptr(json_t) body = sent ? cordon_schema_copy(route->schema, sent, &notes, &error) : NULL;
    const json_t *model = body ? find_model(bridge, json_object_get(body, "model"), &error) : NULL;
    if (!model)
        return cordon_verdict_refuse(route->api, 400, "%s", error->message);
    json_object_set_new(body, "model", copy_member(model, "id"));
    add_own_fields(route, body);

    CordonModelVerdict *verdict = cordon_verdict_new(route->api, 0, cordon_body_write(body));
    verdict->target = g_strconcat(prefix ? prefix : "", route->path, NULL);
    verdict->model = g_strdup(cordon_json_string(model, "name"));
    verdict->dropped = dropped->len ? g_strdup(dropped->str) : NULL;
    verdict->text_size = notes.text_size;
    /* Embeddings count a whole batch as one input. */
    if (is_ollama(bridge) && !strstr(route->path, "embed"))
        verdict->context = (guint64)cordon_json_int(model, "context");
    return verdict;
}

static CordonApi api_of(const char *path)
{
    if (g_str_has_prefix(path, "/api/"))
        return CORDON_API_OLLAMA;
    return g_str_has_prefix(path, "/v1/messages") ? CORDON_API_ANTHROPIC : CORDON_API_OPENAI;
}

CordonModelVerdict *cordon_bridge_decide(const CordonBridge *bridge,
                                         const CordonModelRequest *request)
{
    /* No query goes upstream, so none needs judging. */
    g_autofree char *path = g_strndup(request->target, strcspn(request->target, "?"));
    gboolean get = g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD");
    gboolean post = g_str_equal(request->method, "POST");
    CordonApi api = api_of(path);

    if (request->upgrade)
        return cordon_verdict_refuse(api, 426, "the model bridge does not upgrade; use plain HTTP");
    if (request->content_encoding)
        return cordon_verdict_refuse(api, 400, "the model bridge takes no Content-Encoding");
    for (gsize i = 0; post && i < G_N_ELEMENTS(inferences); i++) {
        if (g_str_equal(path, inferences[i].path))
            return infer(bridge, &inferences[i], request);
    }
    for (gsize i = 0; get && i < G_N_ELEMENTS(listings); i++) {
        if (g_str_equal(path, listings[i].path))
            return answer(api, listings[i].make(bridge));
    }
    if (post && g_str_equal(path, "/api/show"))
        return show(bridge, request);
    if (get && g_str_equal(path, "/"))
        return greet(bridge);
    return cordon_verdict_refuse(api, 400, "%.16s %.100s is not bridged: only inference is",
                                 request->method, path);
}

char *cordon_bridge_cut_warning(const CordonModelVerdict *verdict, CordonTokens tokens)
{
    /* A long message is cut to fill the context. Earlier messages are dropped whole, which only
     * the size of the request can show. */
    if (!verdict || !verdict->context || !tokens.input ||
        (tokens.input + 1 < verdict->context &&
         verdict->text_size / BYTES_PER_TOKEN_MAX <= verdict->context))
        return NULL;
    return g_strdup_printf("Ollama cut a prompt to the %" G_GUINT64_FORMAT "-token context of %s; "
                           "restart it with a larger OLLAMA_CONTEXT_LENGTH",
                           verdict->context, verdict->model);
}
