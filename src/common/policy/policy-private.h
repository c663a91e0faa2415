/* What the files that fill in a policy may do to it. */
#pragma once

#include "policy/policy.h"

enum {
    CORDON_POLICY_LIST_MAX = 4096
};

gboolean cordon_policy_add_rule(CordonPolicy *policy, const char *text, GError **error);
void cordon_policy_put_env(CordonPolicy *policy, const char *name, const char *value,
                           gboolean replace);
void cordon_policy_notice(CordonPolicy *policy, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Returns: (nullable): a denial of all that goes there if @total, else one of some requests. A
 * @port of 0 asks about every port.
 */
const CordonRule *cordon_policy_find_denial(const CordonPolicy *policy, const char *host,
                                            guint16 port, gboolean total);

void cordon_secret_source_set(CordonSecretSource *source, const CordonSecretSource *from);
void cordon_secret_source_clear(CordonSecretSource *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonSecretSource, cordon_secret_source_clear)
