#include "gateway/protocol.h"

char *cordon_gateway_fix(const char *name, const char *rule)
{
    g_autofree char *quoted = g_shell_quote(rule);
    gboolean plain = rule[strspn(rule, G_CSET_a_2_z G_CSET_DIGITS ".:-_")] == '\0';

    return g_strdup_printf("cordon allow %s %s", name, plain ? rule : quoted);
}
