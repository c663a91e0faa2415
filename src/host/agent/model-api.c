#include "agent/model-api.h"

static const CordonApi apis[] = {
    { "anthropic",
      { "ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE" },
      { "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY" },
      { "/v1/messages", "/v1/messages/count_tokens" },
      "/v1" },
    { "openai",
      { "OPENAI_BASE_URL", "OPENAI_API_BASE" },
      { "OPENAI_API_KEY" },
      { "/chat/completions", "/responses", "/responses/compact" },
      NULL },
    { "gemini",
      { "GOOGLE_GEMINI_BASE_URL" },
      { "GEMINI_API_KEY" },
      { "/v1beta/models/*" },
      "/v1beta" },
    { NULL },
};

const CordonApi *cordon_api_of(const CordonAccess *access)
{
    const CordonApi *api = apis;

    while (api->name != NULL && g_strcmp0(api->name, access->api) != 0)
        api++;
    return api;
}

gboolean cordon_api_is_key_of_another(const CordonApi *api, const char *key)
{
    for (const CordonApi *other = apis; key != NULL && other->name != NULL; other++) {
        if (other != api && g_strv_contains(other->keys, key))
            return TRUE;
    }
    return FALSE;
}
