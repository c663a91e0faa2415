#include "messages/probe.h"

#include "base/error.h"
#include "base/text.h"

static const char *const kinds[] = {
    "ollama", "llama-server", "lm-studio", "vllm", "mlx", "other", NULL,
};

gboolean cordon_probe_asks_to_dial(const json_t *message)
{
    return json_object_size(message) == 1 &&
           g_strcmp0(cordon_json_string(message, "ask"), "dial") == 0;
}

/* Ollama takes most: two listings and its version; then to load, measure and show each model. */
guint cordon_probe_dials_max(guint models)
{
    return 3 + 3 * models;
}

json_t *cordon_probe_failure_new(const GError *failure)
{
    /* Escaping spends up to four bytes on one. */
    g_autofree char *start = g_strndup(failure->message, CORDON_PROBE_TEXT_MAX / 4);
    g_autofree char *shown = cordon_text_escape(start);

    return json_pack("{ss sb}", "error", shown, "absent",
                     g_error_matches(failure, CORDON_ERROR, CORDON_ERROR_NOT_FOUND));
}

gboolean cordon_probe_misbehaved(GError **error)
{
    g_set_error_literal(error, CORDON_ERROR, CORDON_ERROR_PROTOCOL,
                        "cordon-probe handed back something malformed, and none of it was used");
    return FALSE;
}

static gboolean is_text(const json_t *value)
{
    return json_is_string(value) && json_string_length(value) <= CORDON_PROBE_TEXT_MAX;
}

static gboolean is_shallow(json_t *value, int depth)
{
    const char *key;
    json_t *member;
    gsize i;

    if (depth > CORDON_PROBE_DEPTH_MAX)
        return FALSE;
    json_array_foreach (value, i, member) {
        if (!is_shallow(member, depth + 1))
            return FALSE;
    }
    json_object_foreach (value, key, member) {
        if (!is_shallow(member, depth + 1))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_absent_or_opaque(json_t *value)
{
    return value == NULL || (json_is_object(value) && is_shallow(value, 1));
}

static json_t *read_model(const json_t *model, const char *name, gboolean ollama)
{
    json_t *id = json_object_get(model, "id"), *context = json_object_get(model, "context");
    json_t *tags = json_object_get(model, "tags"), *show = json_object_get(model, "show");

    if (!is_text(id) || !json_is_integer(context) || json_integer_value(context) < 0 ||
        !is_absent_or_opaque(tags) || !is_absent_or_opaque(show) || (!ollama && (tags || show)))
        return NULL;
    return json_pack("{ss sO sO sO* sO*}", "name", name, "id", id, "context", context, "tags", tags,
                     "show", show);
}

static json_t *read_server(const json_t *message, const char *const *names)
{
    const char *kind = cordon_json_string(message, "kind");
    const json_t *listed = json_object_get(message, "models");
    json_t *version = json_object_get(message, "ollama_version");
    g_autoptr(json_t) models = json_array();

    if (kind == NULL || !g_strv_contains(kinds, kind) || (version && !is_text(version)) ||
        json_array_size(listed) != g_strv_length((char **)names))
        return NULL;
    for (gsize i = 0; names[i] != NULL; i++) {
        json_t *model =
            read_model(json_array_get(listed, i), names[i], g_str_equal(kind, "ollama"));

        if (json_array_append_new(models, model) < 0)
            return NULL;
    }
    return json_pack("{ss sO* sO}", "kind", kind, "ollama_version", version, "models", models);
}

json_t *cordon_probe_answer_read(const json_t *message, const char *const *names, GError **error)
{
    const json_t *why = json_object_get(message, "error");

    if (is_text(why)) {
        g_autofree char *shown = cordon_text_escape(json_string_value(why));
        gboolean absent = cordon_json_bool(message, "absent");

        g_set_error_literal(error, CORDON_ERROR,
                            absent ? CORDON_ERROR_NOT_FOUND : CORDON_ERROR_FAILED, shown);
        return NULL;
    }

    json_t *server = why == NULL ? read_server(message, names) : NULL;
    if (server == NULL)
        cordon_probe_misbehaved(error);
    return server;
}

char *cordon_probe_title(const char *kind, const char *host, guint16 port)
{
    return g_strdup_printf("%s at %s:%u", g_str_equal(kind, "other") ? "the server" : kind, host,
                           port);
}
