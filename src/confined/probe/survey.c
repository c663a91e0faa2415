/*
 * Model names are fixed here, before the guest starts, against the server's own list. That is
 * what keeps a guest from naming a path, a download or a cloud model later.
 */
#include "probe/survey.h"

#include "base/error.h"
#include "base/json.h"
#include "messages/probe.h"

#include <string.h>

enum {
    ASK_SECONDS = 10,
    LOAD_SECONDS = 300,
    NAMES_SHOWN = 8
};

/* Takes @body. */
static json_t *ask(CordonModelClient *client, const char *path, json_t *body, int seconds)
{
    g_autoptr(json_t) owned = body;
    g_autoptr(CordonModelReply) reply =
        cordon_model_client_call(client, path, owned, seconds, NULL);

    return reply ? g_steal_pointer(&reply->json) : NULL;
}

/* Returns: NULL when it shows none of these signs. */
static const char *recognise(const CordonModelReply *listing)
{
    const json_t *first = json_array_get(json_object_get(listing->json, "data"), 0);
    const char *owner = cordon_json_string(first, "owned_by");

    if (strstr(listing->server, "llama.cpp") || g_strcmp0(owner, "llamacpp") == 0)
        return "llama-server";
    if (g_strcmp0(owner, "vllm") == 0)
        return "vllm";
    if (strstr(listing->server, "Express") && json_object_get(listing->json, "data"))
        return "lm-studio";
    return strstr(listing->server, "BaseHTTP") && first && !owner ? "mlx" : NULL;
}

static const char *id_of(const json_t *entry)
{
    const char *id = cordon_json_string(entry, "id");

    id = id ? id : cordon_json_string(entry, "name");
    return id ? id : "";
}

/* Ollama adds a tag, and llama-server names a model after its file. */
static gboolean is_short_for(const char *name, const json_t *entry)
{
    const json_t *aliases = json_object_get(entry, "aliases");
    const char *id = id_of(entry), *slash = strrchr(id, '/');
    const char *file = slash && g_str_has_suffix(id, ".gguf") ? slash + 1 : id;

    for (gsize i = 0; i < json_array_size(aliases); i++) {
        if (g_strcmp0(json_string_value(json_array_get(aliases, i)), name) == 0)
            return TRUE;
    }
    return g_str_has_prefix(file, name) &&
           g_strv_contains((const char *[]){ "", ":latest", ".gguf", NULL }, file + strlen(name));
}

static const json_t *find_entry(const json_t *list, const char *name)
{
    const json_t *found = NULL;

    for (gsize i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);

        if (g_str_equal(id_of(entry), name))
            return entry;
        if (!found && is_short_for(name, entry))
            found = entry;
    }
    return found;
}

static gboolean is_remote(const json_t *entry)
{
    g_autofree char *id = g_ascii_strdown(id_of(entry), -1);

    return cordon_json_string(entry, "remote_host") || g_str_has_suffix(id, ":cloud") ||
           (strchr(id, ':') && g_str_has_suffix(id, "-cloud"));
}

static void fail_unknown(const char *where, const char *name, const json_t *list, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (gsize i = 0; i < MIN(json_array_size(list), NAMES_SHOWN); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", id_of(json_array_get(list, i)));
    cordon_fail(error, "%s has no model \"%s\" (it has %s%s)", where, name,
                names->len ? names->str : "none",
                json_array_size(list) > NAMES_SHOWN ? ", ..." : "");
}

static json_t *pick(const json_t *from, const char *const *keys)
{
    json_t *picked = json_object();

    for (; *keys; keys++)
        json_object_set(picked, *keys, json_object_get(from, *keys));
    return picked;
}

static json_t *pick_details(const json_t *from)
{
    /* Its parent_model can be a path. */
    return pick(json_object_get(from, "details"),
                (const char *[]){ "format", "family", "families", "parameter_size",
                                  "quantization_level", NULL });
}

static json_t *describe_model(const char *kind, const char *name, const json_t *entry)
{
    gboolean ollama = g_str_equal(kind, "ollama");
    gint64 context = cordon_json_int(entry, "max_model_len");
    /* Ollama echoes the name it is given, and clients expect their own back. */
    json_t *model = json_pack("{s:s, s:I}", "id", ollama ? name : id_of(entry), "context",
                              (json_int_t)MAX(context, 0));

    if (ollama) {
        json_t *tags =
            pick(entry, (const char *[]){ "name", "model", "modified_at", "size", "digest", NULL });
        json_object_set_new(tags, "details", pick_details(entry));
        json_object_set_new(model, "tags", tags);
    }
    return model;
}

static json_t *describe(const CordonModelClient *client, const char *kind, const json_t *list,
                        const char *const *names, GError **error)
{
    g_autofree char *where = cordon_probe_title(kind, client->host, client->port);
    g_autoptr(json_t) models = json_array();

    for (; *names; names++) {
        const json_t *entry = find_entry(list, *names);

        if (!entry) {
            fail_unknown(where, *names, list, error);
            return NULL;
        }
        if (is_remote(entry)) {
            cordon_fail(error, "%s relays \"%s\" to another machine; name a local model", where,
                        *names);
            return NULL;
        }
        json_array_append_new(models, describe_model(kind, *names, entry));
    }
    return json_pack("{s:s, s:O}", "kind", kind, "models", models);
}

static gboolean check_listing(const CordonModelClient *client, const CordonModelReply *listing,
                              GError **error)
{
    if (listing->status == 401 || listing->status == 403)
        return cordon_fail(error, "%s:%u %s", client->host, client->port,
                           client->key ? "does not accept the key from --model-key"
                                       : "wants a key (pass --model-server URL --model-key VAR)");
    if (listing->status == 503)
        return cordon_fail(error, "%s:%u is not ready; it may still be loading a model",
                           client->host, client->port);
    return TRUE;
}

json_t *cordon_model_survey(CordonModelClient *client, const char *const *names, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(CordonModelReply) listing =
        cordon_model_client_call(client, "/v1/models", NULL, ASK_SECONDS, &failure);

    if (listing && !check_listing(client, listing, error))
        return NULL;

    const char *kind = listing ? recognise(listing) : NULL;
    /* Only Ollama's own listing tells which models are relayed. */
    g_autoptr(json_t) tags = listing && !kind ? ask(client, "/api/tags", NULL, ASK_SECONDS) : NULL;
    if (json_is_array(json_object_get(tags, "models")))
        return describe(client, "ollama", json_object_get(tags, "models"), names, error);

    const json_t *list = listing ? json_object_get(listing->json, "data") : NULL;
    if (json_is_array(list))
        return describe(client, kind ? kind : "other", list, names, error);
    g_set_error(error, CORDON_ERROR, CORDON_ERROR_NOT_FOUND, "no model server at %s:%u: %s",
                client->host, client->port, failure ? failure->message : "it lists no models");
    return NULL;
}

static gint64 loaded_context(CordonModelClient *client, const char *path, const char *list,
                             const char *key, const json_t *model)
{
    g_autoptr(json_t) loaded = ask(client, path, NULL, ASK_SECONDS);

    return cordon_json_int(
        find_entry(json_object_get(loaded, list), cordon_json_string(model, "id")), key);
}

/* Ollama chooses a context when it loads a model, so that is the only way to learn it. */
static gint64 ollama_context(CordonModelClient *client, const json_t *model)
{
    json_decref(
        ask(client, "/api/generate",
            json_pack("{s:s, s:b}", "model", cordon_json_string(model, "id"), "stream", FALSE),
            LOAD_SECONDS));
    return loaded_context(client, "/api/ps", "models", "context_length", model);
}

static json_t *ollama_show(CordonModelClient *client, const json_t *model)
{
    g_autoptr(json_t) show =
        ask(client, "/api/show", json_pack("{s:s}", "model", cordon_json_string(model, "id")),
            ASK_SECONDS);
    json_t *shown = pick(show, (const char *[]){ "template", "parameters", "capabilities",
                                                 "model_info", "modified_at", NULL });

    json_object_set_new(shown, "details", pick_details(show));
    return shown;
}

static gint64 find_context(CordonModelClient *client, const char *kind, const json_t *model)
{
    if (g_str_equal(kind, "ollama"))
        return ollama_context(client, model);
    if (g_str_equal(kind, "lm-studio"))
        return loaded_context(client, "/api/v0/models", "data", "loaded_context_length", model);
    if (!g_str_equal(kind, "llama-server"))
        return cordon_json_int(model, "context");

    g_autoptr(json_t) props = ask(client, "/props", NULL, ASK_SECONDS);
    return cordon_json_int(json_object_get(props, "default_generation_settings"), "n_ctx");
}

void cordon_model_survey_details(CordonModelClient *client, json_t *server)
{
    const char *kind = cordon_json_string(server, "kind");
    const json_t *models = json_object_get(server, "models");
    gboolean ollama = g_str_equal(kind, "ollama");
    g_autoptr(json_t) version = ollama ? ask(client, "/api/version", NULL, ASK_SECONDS) : NULL;

    json_object_set_new(server, "ollama_version",
                        json_string(cordon_json_string(version, "version")));
    for (gsize i = 0; i < json_array_size(models); i++) {
        json_t *model = json_array_get(models, i);
        gint64 context = find_context(client, kind, model);

        json_object_set_new(model, "context", json_integer(MAX(context, 0)));
        if (ollama)
            json_object_set_new(model, "show", ollama_show(client, model));
    }
}
