#include "messages/gateway.h"

#include "policy/rule.h"

CordonGatewayRoute cordon_gateway_provider_route(const json_t *login, const char *host,
                                                 guint16 port)
{
    const json_t *text;
    gsize i;

    json_array_foreach (json_object_get(login, "rules"), i, text) {
        g_autoptr(CordonRule) rule = cordon_rule_parse(json_string_value(text), NULL);

        if (rule && cordon_rule_matches_endpoint(rule, host, port))
            return rule->tcp ? CORDON_GATEWAY_RELAY : CORDON_GATEWAY_INSPECT;
    }
    return CORDON_GATEWAY_REFUSE;
}

char *cordon_gateway_fix(const char *name, const char *rule)
{
    g_autofree char *quoted = g_shell_quote(rule);
    gboolean plain = rule[strspn(rule, G_CSET_a_2_z G_CSET_DIGITS ".:-_@")] == '\0';

    return g_strdup_printf("cordon allow %s %s", name, plain ? rule : quoted);
}
