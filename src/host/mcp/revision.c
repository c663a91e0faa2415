#include "mcp/revision.h"

#define VERSION_KEY "io.modelcontextprotocol/protocolVersion"
#define CAPABILITIES_KEY "io.modelcontextprotocol/clientCapabilities"
#define SERVER_KEY "io.modelcontextprotocol/serverInfo"

#define INSTRUCTIONS \
    "These tools work on a copy of the project in a virtual machine. The user reviews the " \
    "changes before they reach the real project."

enum {
    CACHE_MS = 3600 * 1000 /* what is cached changes only with cordon's version */
};

/* Newest first. */
static const char *const versions[] = { "2026-07-28", "2025-11-25", "2025-06-18",
                                        "2025-03-26", "2024-11-05", NULL };
static const char *const *const handshake_versions = versions + 1;

json_t *cordon_mcp_error(CordonMcpCode code, const char *message)
{
    return json_pack("{si ss}", "code", code, "message", message);
}

static const json_t *meta_of(const json_t *request)
{
    return json_object_get(json_object_get(request, "params"), "_meta");
}

gboolean cordon_mcp_stands_alone(const json_t *request)
{
    const char *method = cordon_json_string(request, "method");

    return g_strcmp0(method, "initialize") != 0 &&
           (g_strcmp0(method, "server/discover") == 0 ||
            json_object_get(meta_of(request), VERSION_KEY) ||
            json_object_get(meta_of(request), CAPABILITIES_KEY));
}

json_t *cordon_mcp_check_meta(const json_t *request)
{
    const json_t *meta = meta_of(request);
    const char *version = cordon_json_string(meta, VERSION_KEY);

    /* First, since a later revision may ask for other keys. */
    if (version && !g_strv_contains(versions, version))
        return json_pack("{si ss s{so ss}}", "code", CORDON_MCP_UNSUPPORTED_VERSION, "message",
                         "unsupported protocol version", "data", "supported",
                         cordon_json_from_strv(versions), "requested", version);
    if (!version || !json_is_object(json_object_get(meta, CAPABILITIES_KEY)))
        return cordon_mcp_error(CORDON_MCP_INVALID_PARAMS,
                                "params._meta needs the string " VERSION_KEY
                                " and the object " CAPABILITIES_KEY);
    return NULL;
}

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "cordon", "version", CORDON_VERSION);
}

void cordon_mcp_complete(json_t *result)
{
    g_autoptr(json_t) more =
        json_pack("{ss s{so}}", "resultType", "complete", "_meta", SERVER_KEY, server_info());

    json_object_update_recursive(result, more);
}

json_t *cordon_mcp_initialize(const json_t *params)
{
    const char *wanted = cordon_json_string(params, "protocolVersion");
    gboolean known = wanted && g_strv_contains(handshake_versions, wanted);

    return json_pack("{ss s{s{}} so ss}", "protocolVersion", known ? wanted : handshake_versions[0],
                     "capabilities", "tools", "serverInfo", server_info(), "instructions",
                     INSTRUCTIONS);
}

json_t *cordon_mcp_discover(void)
{
    return cordon_mcp_cacheable(json_pack("{so s{s{}} ss}", "supportedVersions",
                                          cordon_json_from_strv(versions), "capabilities", "tools",
                                          "instructions", INSTRUCTIONS));
}

json_t *cordon_mcp_cacheable(json_t *result)
{
    json_object_update_new(result, json_pack("{si ss}", "ttlMs", CACHE_MS, "cacheScope", "public"));
    return result;
}
