#include "gateway/gateway.h"

#include "base/error.h"
#include "base/message.h"
#include "base/mutex.h"
#include "base/text.h"
#include "gateway/bridge/body.h"
#include "gateway/credentials.h"
#include "policy/suggest.h"

#define BUFFERED_MAX ((gsize)4 * CORDON_MODEL_BODY_MAX)

void cordon_gateway_set_policy(CordonGateway *gateway, CordonPolicy *policy)
{
    CORDON_HOLD(&gateway->lock);

    g_clear_pointer(&gateway->policy, cordon_policy_free);
    gateway->policy = policy;
}

gboolean cordon_gateway_allows(CordonGateway *gateway, const char *host, guint16 port,
                               const char *method, const char *target)
{
    CORDON_HOLD(&gateway->lock);

    return cordon_policy_allows_request(gateway->policy, host, port, method, target);
}

gboolean cordon_gateway_denies(CordonGateway *gateway, const char *host, guint16 port,
                               const char *method, const char *target)
{
    CORDON_HOLD(&gateway->lock);

    return cordon_policy_denies(gateway->policy, host, port, method, target);
}

char *cordon_gateway_suggest(CordonGateway *gateway, const char *host, guint16 port,
                             const char *method, const char *target)
{
    CORDON_HOLD(&gateway->lock);

    return cordon_suggest_grant(gateway->policy, json_object_get(gateway->settings, "presets"),
                                host, port, method, target);
}

gboolean cordon_gateway_allows_provider_tools(CordonGateway *gateway)
{
    CORDON_HOLD(&gateway->lock);

    return gateway->policy->provider_tools;
}

gboolean cordon_gateway_may_be_model_call(CordonGateway *gateway, const char *host, guint16 port,
                                          const char *target)
{
    CORDON_HOLD(&gateway->lock);

    return cordon_base_url_may_cover(gateway->policy->base_url, host, port, target);
}

gboolean cordon_gateway_lets_key_go(CordonGateway *gateway, const char *name, gboolean tls,
                                    const char *method, const char *target)
{
    CORDON_HOLD(&gateway->lock);

    for (guint i = 0; i < gateway->policy->secrets->len; i++) {
        const CordonSecret *secret = gateway->policy->secrets->pdata[i];

        if (g_str_equal(secret->name, name) && !cordon_secret_covers(secret, target))
            return FALSE;
    }
    return cordon_base_url_lets_key_go(gateway->policy->base_url, name, tls, method, target);
}

void cordon_gateway_find_keys(CordonGateway *gateway, const char *host, guint16 port, GArray *keys)
{
    CORDON_HOLD(&gateway->lock);
    const json_t *known = json_object_get(gateway->settings, "keys");

    for (guint i = 0; i < gateway->policy->secrets->len; i++) {
        const CordonSecret *secret = gateway->policy->secrets->pdata[i];
        const json_t *found = json_object_get(known, secret->name);
        CordonKey key = { cordon_json_string(found, "name"),
                          cordon_json_string(found, "placeholder"),
                          cordon_json_string(found, "value") };

        if (found && cordon_secret_is_bound(secret, host, port))
            g_array_append_val(keys, key);
    }
}

/* Returns: which budget @total would exceed, or NULL. */
static char *describe_excess(const CordonPolicy *policy, CordonCount count, guint64 total)
{
    if (count == CORDON_COUNT_REQUESTS && policy->max_requests && total > policy->max_requests)
        return g_strdup_printf("the budget of %" G_GUINT64_FORMAT " request%s is spent "
                               "(--max-requests)",
                               policy->max_requests, cordon_text_plural(policy->max_requests));
    if (count == CORDON_COUNT_TOKENS && policy->max_tokens && total > policy->max_tokens)
        return g_strdup_printf("the budget of %" G_GUINT64_FORMAT " tokens is spent (--max-tokens)",
                               policy->max_tokens);
    if (count == CORDON_COUNT_UPLOADED && policy->max_upload && total > policy->max_upload) {
        g_autofree char *size = cordon_text_size(policy->max_upload);
        return g_strdup_printf("the upload budget of %s is spent (--max-upload)", size);
    }
    return NULL;
}

/* Call with the lock held, so that the supervisor hears of it before any client does. */
static void check_budget(CordonGateway *gateway, CordonCount count, guint64 total)
{
    if (gateway->spent)
        return;
    gateway->spent = describe_excess(gateway->policy, count, total);
    if (gateway->spent)
        cordon_message_send(gateway->control,
                            json_pack("{ss ss}", "op", "spent", "reason", gateway->spent), NULL, 0,
                            NULL);
}

gboolean cordon_gateway_spend(CordonGateway *gateway, CordonCount count, guint64 amount,
                              GError **error)
{
    CORDON_HOLD(&gateway->lock);

    check_budget(gateway, count, gateway->counts[count] + amount);
    if (gateway->spent)
        return cordon_fail(error, "%s", gateway->spent);
    gateway->counts[count] += amount;
    return TRUE;
}

void cordon_gateway_count(CordonGateway *gateway, CordonCount count, guint64 amount)
{
    CORDON_HOLD(&gateway->lock);

    /* A server chooses token counts; a huge one must not wrap the total round. */
    gateway->counts[count] += MIN(amount, G_MAXINT64 - gateway->counts[count]);
    check_budget(gateway, count, gateway->counts[count]);
}

void cordon_gateway_send_totals(CordonGateway *gateway)
{
    static const char *const names[CORDON_COUNTS] = { "requests", "uploaded", "downloaded",
                                                      "tokens" };
    CORDON_HOLD(&gateway->lock);
    json_t *totals = json_pack("{ss}", "op", "totals");

    for (guint i = 0; i < CORDON_COUNTS; i++)
        json_object_set_new(totals, names[i], json_integer((json_int_t)gateway->counts[i]));
    cordon_message_send(gateway->control, totals, NULL, 0, NULL);
}

gboolean cordon_gateway_reserve(CordonGateway *gateway, gsize size)
{
    CORDON_HOLD(&gateway->lock);

    if (size > BUFFERED_MAX - gateway->buffered)
        return FALSE;
    gateway->buffered += size;
    return TRUE;
}

void cordon_gateway_release(CordonGateway *gateway, gsize size)
{
    CORDON_HOLD(&gateway->lock);

    gateway->buffered -= size;
}

gboolean cordon_gateway_reserve_upstream(CordonGateway *gateway, gboolean needed)
{
    CORDON_HOLD(&gateway->lock);
    guint64 limit = gateway->policy->max_connections;

    if (!needed && limit && gateway->upstreams >= limit)
        return FALSE;
    gateway->upstreams++;
    return TRUE;
}

void cordon_gateway_release_upstream(CordonGateway *gateway)
{
    CORDON_HOLD(&gateway->lock);

    gateway->upstreams--;
}

void cordon_gateway_record(CordonGateway *gateway, const char *event, json_t *fields)
{
    cordon_message_send(gateway->control,
                        json_pack("{ss ss so}", "op", "record", "event", event, "fields", fields),
                        NULL, 0, NULL);
}
