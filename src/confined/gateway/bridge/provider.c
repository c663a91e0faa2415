/*
 * Body rules for hosted providers. A provider that fetches a URL for the guest is a way to every
 * host there is, so such requests are refused unless the user grants provider-tools.
 *
 * Providers add fields weekly and agents use them at once, so unlike the bridge this checks the
 * body and then sends it as it came. Tools pass by a list of those the client runs; everything
 * else is searched for the known ways to name a URL.
 */
#include "gateway/bridge/provider.h"

#include "base/error.h"
#include "base/json.h"
#include "gateway/bridge/body.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    KEY_MAX = 64
};

static const struct {
    const char *host;
    CordonApi api;
    const char *other_paths[5]; /* prefixes that are not model calls */
} providers[] = {
    { "api.anthropic.com", CORDON_API_ANTHROPIC, { "/api/", "/v1/files", "/v1/oauth/" } },
    { "api.openai.com", CORDON_API_OPENAI, { "/v1/files", "/v1/uploads", "/v1/audio/" } },
    { "chatgpt.com", CORDON_API_RESPONSES, { "/backend-api/wham/" } },
    { "openrouter.ai", CORDON_API_OPENAI, { NULL } },
    { "dashscope.aliyuncs.com", CORDON_API_OPENAI, { NULL } },
    { "api.githubcopilot.com", CORDON_API_OPENAI, { NULL } },
    { "api.individual.githubcopilot.com", CORDON_API_OPENAI, { NULL } },
    { "api.business.githubcopilot.com", CORDON_API_OPENAI, { NULL } },
    { "api.enterprise.githubcopilot.com", CORDON_API_OPENAI, { NULL } },
    { "generativelanguage.googleapis.com", CORDON_API_GEMINI, { "/upload/" } },
    { "cloudcode-pa.googleapis.com", CORDON_API_GEMINI, { NULL } },
};

/* Keys below are in lower case without underscores: Google takes either spelling. */
static const char *const fetching_keys[] = {
    "mcpservers",  "websearchoptions", "container",        "serverurl", "fileuri",
    "inputfileid", "preset",           "searchparameters", NULL,
};
static const char *const searching_models[] = { "-search",  "-research", ":online",
                                                "@preset/", "sonar",     NULL };
static const char *const url_keys[] = { "imageurl", "fileurl", "audiourl", "videourl", NULL };

/* What the provider only shows to the model, and where any key may occur. */
static const char *const data_keys[] = {
    "args", "schema", "responseschema", "responsejsonschema", "metadata", NULL,
};

static const char *const client_tools[] = {
    "function",
    "custom",
    "namespace",
    "local_shell",
    "apply_patch",
    "computer",
    "computer_use_preview",
    "tool_search",
    NULL,
};

/* Anthropic's, each followed by a date. */
static const char *const dated_client_tools[] = {
    "bash_2", "text_editor_2", "computer_2", "memory_2", "tool_search_tool_", NULL,
};

CordonApi cordon_provider_api_at(const char *target, CordonApi otherwise)
{
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));

    if (g_str_has_suffix(path, "/chat/completions"))
        return CORDON_API_OPENAI;
    if (strstr(path, "/v1beta/models/"))
        return CORDON_API_GEMINI;
    if (g_str_has_suffix(path, "/messages") || g_str_has_suffix(path, "/messages/count_tokens"))
        return CORDON_API_ANTHROPIC;
    return strstr(path, "/responses") ? CORDON_API_RESPONSES : otherwise;
}

CordonApi cordon_provider_api(const char *host, const char *target)
{
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    /* Whatever is not plainly something else counts as a model call. */
    gboolean plain = !strpbrk(path, "%\\;") && !strstr(path, "..");

    for (gsize i = 0; i < G_N_ELEMENTS(providers); i++) {
        if (!g_str_equal(host, providers[i].host))
            continue;
        for (const char *const *other = providers[i].other_paths; plain && *other; other++) {
            if (g_str_has_prefix(path, *other))
                return CORDON_API_NONE;
        }
        return cordon_provider_api_at(path, providers[i].api);
    }
    return CORDON_API_NONE;
}

static void fold_key(const char *key, char folded[KEY_MAX])
{
    gsize length = 0;

    for (; *key && length < KEY_MAX - 1; key++) {
        if (*key != '_')
            folded[length++] = g_ascii_tolower(*key);
    }
    folded[length] = '\0';
}

static gboolean has_type(const json_t *object, const char *type)
{
    return g_strcmp0(cordon_json_string(object, "type"), type) == 0;
}

static gboolean is_client_type(const json_t *tool, const char *type)
{
    const json_t *environment = json_object_get(tool, "environment");

    for (gsize i = 0; dated_client_tools[i]; i++) {
        if (g_str_has_prefix(type, dated_client_tools[i]))
            return TRUE;
    }
    return g_strv_contains(client_tools, type) ||
           (g_str_equal(type, "shell") && has_type(environment, "local"));
}

/* Returns: the name of what the provider would run, or NULL. */
static const char *hosted_part(CordonApi api, json_t *tool)
{
    const json_t *type = json_object_get(tool, "type");
    const char *key;
    json_t *value;

    if (!json_is_object(tool))
        return json_is_null(tool) ? NULL : "?";
    if (type && !json_is_null(type) && api != CORDON_API_GEMINI) {
        const char *name = cordon_body_text(type);
        return name && is_client_type(tool, name) ? NULL : name ? name : "?";
    }
    if (api == CORDON_API_ANTHROPIC)
        return NULL;
    json_object_foreach (tool, key, value) {
        char folded[KEY_MAX];

        fold_key(key, folded);
        if (!g_str_equal(folded, "functiondeclarations") && !g_str_equal(folded, "computeruse"))
            return key;
    }
    return NULL;
}

static gboolean check_tools(CordonApi api, json_t *tools, guint depth, GError **error)
{
    if (depth > CORDON_BODY_DEPTH)
        return cordon_fail(error, "the body is nested too deeply to check");
    for (gsize i = 0; i < json_array_size(tools); i++) {
        if (!check_tools(api, json_array_get(tools, i), depth + 1, error))
            return FALSE;
    }
    if (!tools || json_is_array(tools))
        return TRUE;

    const char *hosted = hosted_part(api, tools);
    if (hosted)
        return cordon_fail(error, "the provider would run the tool \"%.*s\"", KEY_MAX, hosted);
    return check_tools(api, json_object_get(tools, "tools"), depth + 1, error);
}

static gboolean is_unset(const json_t *value)
{
    return json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0);
}

static gboolean names_searching_model(const json_t *value)
{
    g_autofree char *name =
        json_is_string(value) ? g_ascii_strdown(json_string_value(value), -1) : NULL;

    for (gsize i = 0; name && searching_models[i]; i++) {
        if (strstr(name, searching_models[i]))
            return TRUE;
    }
    for (gsize i = 0; i < json_array_size(value); i++) {
        const json_t *item = json_array_get(value, i);

        if (json_is_string(item) && names_searching_model(item))
            return TRUE;
    }
    return FALSE;
}

static gboolean fetches(const char *key, const json_t *value)
{
    const char *text = json_string_value(value);

    if (is_unset(value))
        return FALSE;
    if (g_strv_contains(url_keys, key))
        return !cordon_body_is_inline(json_is_object(value) ? json_object_get(value, "url")
                                                            : value);
    if (g_str_equal(key, "source"))
        return json_object_get(value, "url") || has_type(value, "url");
    /* A stored prompt brings its own tools, and some models search unasked. */
    if (g_str_equal(key, "prompt"))
        return json_is_object(value);
    if (g_str_equal(key, "model") || g_str_equal(key, "models"))
        return names_searching_model(value);
    /* OpenRouter's ways to search, and its file by URL. */
    if (g_str_equal(key, "plugins"))
        return json_is_array(value);
    if (g_str_equal(key, "filedata"))
        return text && strchr(text, ':') && !cordon_body_is_inline(value);
    if (g_str_equal(key, "enablesearch"))
        return !json_is_false(value);
    return g_strv_contains(fetching_keys, key);
}

static gboolean is_data(const json_t *object, const char *key)
{
    if (g_str_equal(key, "input"))
        return has_type(object, "tool_use") && !json_object_get(object, "model");
    if (g_str_equal(key, "response"))
        return json_object_get(object, "name") != NULL;
    return g_strv_contains(data_keys, key);
}

static gboolean check(CordonApi api, json_t *value, guint depth, GError **error)
{
    const char *key;
    json_t *member;

    if (depth > CORDON_BODY_DEPTH)
        return cordon_fail(error, "the body is nested too deeply to check");
    for (gsize i = 0; i < json_array_size(value); i++) {
        if (!check(api, json_array_get(value, i), depth + 1, error))
            return FALSE;
    }
    json_object_foreach (value, key, member) {
        char folded[KEY_MAX];

        fold_key(key, folded);
        if (fetches(folded, member))
            return cordon_fail(error, "\"%.*s\" would make the provider fetch or run something",
                               KEY_MAX, key);
        if (g_str_equal(folded, "tools")
                ? !check_tools(api, member, depth, error)
                : !is_data(value, folded) && !check(api, member, depth + 1, error))
            return FALSE;
    }
    return TRUE;
}

static GBytes *gunzip(const char *bytes, gsize size)
{
    g_autoptr(GByteArray) plain = g_byte_array_new();
    z_stream stream = { .next_in = (const Bytef *)bytes, .avail_in = (uInt)size };
    guint8 piece[16384];
    int status = inflateInit2(&stream, MAX_WBITS + 16);

    while (status == Z_OK && plain->len <= CORDON_MODEL_BODY_MAX) {
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        status = inflate(&stream, Z_NO_FLUSH);
        g_byte_array_append(plain, piece, (guint)sizeof piece - stream.avail_out);
    }
    inflateEnd(&stream);
    if (status != Z_STREAM_END || stream.avail_in > 0)
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&plain));
}

static GBytes *decode(const CordonModelRequest *request)
{
    const char *encoding = request->content_encoding;

    if (!encoding || g_ascii_strcasecmp(encoding, "identity") == 0)
        return g_bytes_new(request->body, request->size);
    return g_ascii_strcasecmp(encoding, "gzip") == 0 ? gunzip(request->body, request->size) : NULL;
}

CordonModelVerdict *cordon_provider_decide(CordonApi api, const CordonModelRequest *request,
                                           gboolean provider_tools)
{
    if (request->upgrade)
        return cordon_verdict_refuse(api, 426, "model calls are not upgraded; use plain HTTP");

    g_autoptr(GBytes) bytes = decode(request);
    if (!bytes)
        return cordon_verdict_refuse(api, 400, "cannot decode the body; send it plain or as gzip");

    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) mended = NULL;
    g_autoptr(json_t) body =
        size ? cordon_body_parse(text, size, TRUE, &mended, &error) : json_object();
    if (!provider_tools && (!body || !check(api, body, 0, &error)))
        return cordon_verdict_refuse(api, 400, "%s; to allow that, start with --provider-tools",
                                     error->message);

    /* The provider must read what was checked: one that dropped a half could see another key. */
    CordonModelVerdict *verdict = cordon_verdict_new(api, 0, g_bytes_ref(mended ? mended : bytes));
    const char *model = cordon_json_string(body, "model");
    if (provider_tools || size == 0)
        verdict->content_type = NULL;
    if (model && g_str_is_ascii(model) && strlen(model) <= KEY_MAX)
        verdict->model = g_strdup(model);
    return verdict;
}
