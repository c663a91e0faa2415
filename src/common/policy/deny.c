/*
 * A denial is written like a grant, but where a grant is read narrowly it is read widely: with no
 * port it holds on every port, and a path holds for all beneath it, however that is spelled.
 */
#include "policy/deny.h"
#include "policy/policy-private.h"

#include "base/error.h"

#include <string.h>
#include <sys/stat.h>

gboolean cordon_deny_add(CordonPolicy *policy, const char *text, GError **error)
{
    if (text[0] == '@')
        return cordon_fail(error, "a preset only grants; name the hosts to deny");

    g_autoptr(CordonRule) rule = cordon_rule_parse(text, error);
    if (!rule)
        return FALSE;
    /* Each is a legal part of a path, where it would make a list match nothing. */
    if (rule->path && strpbrk(rule->path, ",;|'\"`{"))
        return cordon_fail(error, "a path cannot hold a list or quotes; give each rule an entry "
                                  "of its own, and percent-encode a character that is meant");
    if (rule->path && strstr(rule->path, "**/"))
        return cordon_fail(error, "a * stays within one segment, and so does **; deny the folder");
    if (policy->denials->len >= CORDON_POLICY_LIST_MAX)
        return cordon_fail(error, "more than %d rules", CORDON_POLICY_LIST_MAX);
    if (!g_ptr_array_find_with_equal_func(policy->deny, rule->text, g_str_equal, NULL)) {
        g_ptr_array_add(policy->deny, g_strdup(rule->text));
        g_ptr_array_add(policy->denials, g_steal_pointer(&rule));
    }
    return TRUE;
}

static const CordonRule *find_against(const CordonPolicy *policy, const CordonRule *grant)
{
    /* No name has a star in it, so only a wildcard that is as wide matches this one. */
    g_autofree char *host = g_strconcat(grant->wildcard ? "*." : "", grant->host, NULL);
    const CordonRule *denial = cordon_policy_find_denial(policy, host, grant->port, TRUE);

    return denial || !grant->tcp ? denial
                                 : cordon_policy_find_denial(policy, host, grant->port, FALSE);
}

gboolean cordon_deny_check_grant(const CordonPolicy *policy, const char *text, GError **error)
{
    g_autoptr(CordonRule) grant = text ? cordon_rule_parse(text, NULL) : NULL;
    const CordonRule *denial = grant ? find_against(policy, grant) : NULL;

    return !denial || cordon_fail(error,
                                  "%s is denied, which beats any grant; start again "
                                  "without that deny, or `cordon allow --forget` a saved one",
                                  denial->text);
}

/* "secrets.txt" is a well-formed host name. */
static gboolean names_a_file(const CordonPolicy *policy, const CordonRule *denial)
{
    g_autofree char *path = g_build_filename(policy->project, denial->text, NULL);
    struct stat status;

    for (guint i = 0; i < policy->rules->len; i++) {
        if (cordon_rule_matches_name(policy->rules->pdata[i], denial->host))
            return FALSE;
    }
    /* A folder with a dot in its name may well be named after a site. */
    return lstat(path, &status) == 0 && !(S_ISDIR(status.st_mode) && strchr(denial->host, '.'));
}

gboolean cordon_deny_check(const CordonPolicy *policy, GError **error)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *grant = policy->rules->pdata[i];
        const CordonRule *denial = grant->tcp ? find_against(policy, grant) : NULL;

        if (denial && (denial->methods || denial->path))
            return cordon_fail(error,
                               "%s is not inspected, so deny \"%s\" could not hold; drop the "
                               "grant, or deny another port only",
                               grant->text, denial->text);
    }
    for (guint i = 0; policy->project && i < policy->denials->len; i++) {
        const CordonRule *denial = policy->denials->pdata[i];

        if (names_a_file(policy, denial))
            return cordon_fail(error, "deny takes hosts, and %s is a file; use hide for files",
                               denial->text);
    }
    return TRUE;
}
