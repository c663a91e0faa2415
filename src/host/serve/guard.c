#include "serve/guard.h"

#include "serve/fault.h"

#include <string.h>

#define DIGEST_SIZE 32
#define ENVD_PORT "49983"

static void digest(const char *text, guint8 sum[DIGEST_SIZE])
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, sum, &(gsize){ DIGEST_SIZE });
}

/* The time that this takes says nothing of where they differ. @given is nullable. */
static gboolean is_same(const char *given, const char *secret)
{
    guint8 one[DIGEST_SIZE], other[DIGEST_SIZE], difference = 0;

    if (given == NULL)
        return FALSE;
    digest(given, one);
    digest(secret, other);
    for (gsize i = 0; i < DIGEST_SIZE; i++)
        difference |= one[i] ^ other[i];
    return difference == 0;
}

char *cordon_guard_token(const char *key, const char *sandbox)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), sandbox,
                                     -1);
}

/* A page whose name has been rebound to this address still sends that name. */
static gboolean check_place(const CordonCall *call, GError **error)
{
    const char *host = cordon_call_header(call, "host");
    const char *site = cordon_call_header(call, "sec-fetch-site");

    if (host == NULL || !g_regex_match_simple("^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:\\d+)?\\z",
                                              host, G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return cordon_refuse(error, CORDON_FAULT_FORBIDDEN,
                             "this server answers only as 127.0.0.1 or localhost");
    if (cordon_call_header(call, "origin") != NULL || (site != NULL && !g_str_equal(site, "none")))
        return cordon_refuse(error, CORDON_FAULT_FORBIDDEN,
                             "this server takes no requests from web pages");
    return call->flaw == NULL || cordon_refuse(error, CORDON_FAULT_INVALID, "%s", call->flaw);
}

gboolean cordon_guard_is_signed(const CordonCall *call)
{
    return (cordon_call_is(call, "GET", "/files") || cordon_call_is(call, "POST", "/files")) &&
           cordon_call_query(call, "signature") != NULL;
}

static char *sign(const CordonCall *call, const char *token)
{
    const char *path = cordon_call_query(call, "path"), *user = cordon_call_query(call, "username");
    g_autofree char *text = g_strjoin(
        ":", path != NULL ? path : "", g_str_equal(call->method, "GET") ? "read" : "write",
        user != NULL ? user : "", token, cordon_call_query(call, "signature_expiration"), NULL);
    guint8 sum[DIGEST_SIZE];

    digest(text, sum);
    g_autofree char *encoded = g_base64_encode(sum, sizeof sum);
    return g_strdup_printf("v1_%.*s", (int)strcspn(encoded, "="), encoded);
}

static char *find_signer(const CordonCall *call, const char *key, const char *const *sandboxes,
                         gint64 now, GError **error)
{
    const char *expiry = cordon_call_query(call, "signature_expiration");
    gint64 end = G_MAXINT64;

    if (expiry != NULL && !g_ascii_string_to_signed(expiry, 10, now, G_MAXINT64, &end, NULL)) {
        cordon_refuse(error, CORDON_FAULT_NO_KEY, "signature is already expired");
        return NULL;
    }
    for (; *sandboxes != NULL; sandboxes++) {
        g_autofree char *token = cordon_guard_token(key, *sandboxes);
        g_autofree char *signature = sign(call, token);

        if (is_same(cordon_call_query(call, "signature"), signature))
            return g_strdup(*sandboxes);
    }
    cordon_refuse(error, CORDON_FAULT_NO_KEY, "the signature is of no sandbox of this server");
    return NULL;
}

static gboolean has_token(const CordonCall *call, const char *key, const char *sandbox)
{
    g_autofree char *token = cordon_guard_token(key, sandbox);

    return is_same(cordon_call_header(call, "x-access-token"), token);
}

gboolean cordon_guard_admit(const CordonCall *call, const char *key, const char *const *sandboxes,
                            gint64 now, char **sandbox, GError **error)
{
    const char *named = cordon_call_header(call, "e2b-sandbox-id");
    const char *port = cordon_call_header(call, "e2b-sandbox-port");

    *sandbox = NULL;
    if (!check_place(call, error))
        return FALSE;
    if (cordon_guard_is_signed(call))
        return (*sandbox = find_signer(call, key, sandboxes, now, error)) != NULL;
    if (!is_same(cordon_call_header(call, "x-api-key"), key) &&
        (named == NULL || !has_token(call, key, named)))
        return cordon_refuse(error, CORDON_FAULT_NO_KEY,
                             "set E2B_API_KEY to the key that `cordon serve` printed");
    if (cordon_call_is_inward(call) && named == NULL)
        return cordon_refuse(error, CORDON_FAULT_INVALID, "the header E2b-Sandbox-Id is missing");
    if (port != NULL && !g_str_equal(port, ENVD_PORT))
        return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                             "cordon serve does not support requests to a sandbox's ports; "
                             "publish one with `cordon port`");
    *sandbox = g_strdup(named);
    return TRUE;
}
