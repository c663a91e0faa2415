/* Merges an agent's profile, the user's settings, the project's file and the flags. */
#include "policy/deny.h"
#include "policy/environment.h"
#include "policy/inline.h"
#include "policy/locate.h"
#include "policy/mirrors.h"
#include "policy/nearby.h"
#include "policy/projects.h"
#include "policy/settings.h"
#include "policy/trust.h"

#include "base/error.h"
#include "base/json.h"
#include "base/process.h"
#include "policy/approve.h"
#include "policy/saved.h"

#include <string.h>

static gboolean apply_flag(CordonPolicy *policy, const CordonSetting *setting, const char *value,
                           GError **error)
{
    if (cordon_setting_apply_written(setting, policy, value, NULL, error))
        return TRUE;
    g_prefix_error(error, "--%s: ", setting->name);
    return FALSE;
}

static gboolean apply_hide(CordonPolicy *policy, const char *value, CordonHideScope scope,
                           GError **error)
{
    const char *label = scope == CORDON_HIDE_FLAG ? "--hide" : "the agent's profile: hide";

    if (cordon_policy_add_hide(policy, value, label, scope, error))
        return TRUE;
    g_prefix_error(error, "%s: ", label);
    return FALSE;
}

static gboolean apply_flags(CordonPolicy *policy, const CordonFlag *flags, CordonHideScope scope,
                            GError **error)
{
    gboolean apply = FALSE, discard = FALSE, live = FALSE;

    for (; flags && flags->name; flags++) {
        const CordonSetting *setting = cordon_setting_find(flags->name);

        if (g_str_equal(flags->name, CORDON_FLAG_INLINE) &&
            !cordon_inline_apply(policy, flags->value, error))
            return FALSE;
        if (setting &&
            !(g_str_equal(flags->name, "hide") ? apply_hide(policy, flags->value, scope, error)
                                               : apply_flag(policy, setting, flags->value, error)))
            return FALSE;
        apply |= g_str_equal(flags->name, "apply");
        discard |= g_str_equal(flags->name, "discard");
        live |= g_str_equal(flags->name, "live");
    }
    if (live && discard)
        return cordon_fail(error,
                           "--live writes to the project as the guest works, so --discard "
                           "cannot keep its word; drop one, or use `cordon undo` afterwards");
    return !(apply && discard) || cordon_fail(error, "give --apply or --discard, not both");
}

gboolean cordon_policy_set(CordonPolicy *policy, const char *name, const char *value,
                           GError **error)
{
    const CordonSetting *setting = cordon_setting_find(name);

    if (!setting)
        return cordon_fail(error, "no option is called --%s", name);
    if (g_str_equal(name, "allow") && !cordon_deny_check_grant(policy, value, error))
        return FALSE;
    return apply_flag(policy, setting, value, error) && cordon_policy_settle(policy, error);
}

static gboolean read_untrusted(const CordonYaml *map, gboolean *on, GError **error)
{
    const CordonYaml *node = cordon_yaml_get(map, "untrusted");

    if (!node || node->kind == CORDON_YAML_NULL ||
        cordon_setting_parse_switch(node->text ? node->text : "", on, error))
        return TRUE;
    g_prefix_error(error, "untrusted: ");
    return cordon_yaml_locate(node, error);
}

/* Settled first, because it decides which of the other settings are read. */
static gboolean find_untrusted(const CordonFlag *flags, const CordonYaml *config,
                               const GArray *entries, gboolean *on, GError **error)
{
    if (!read_untrusted(config, on, error))
        return FALSE;
    for (guint i = 0; i < entries->len; i++) {
        const CordonProjectEntry *entry = &g_array_index(entries, CordonProjectEntry, i);
        gboolean before = *on;

        if (!read_untrusted(entry->settings, on, error))
            return FALSE;
        *on |= before && entry->kind == CORDON_KEY_ABOVE;
    }
    for (; flags && flags->name; flags++)
        *on |= g_str_equal(flags->name, "untrusted");
    return TRUE;
}

static gboolean apply_entries(CordonPolicy *policy, const GArray *entries, CordonAuthor user,
                              GError **error)
{
    for (guint i = 0; i < entries->len; i++) {
        const CordonProjectEntry *entry = &g_array_index(entries, CordonProjectEntry, i);
        CordonAuthor author = entry->kind == CORDON_KEY_ABOVE ? CORDON_AUTHOR_ABOVE : user;

        if (!cordon_policy_apply_file(policy, entry->settings, author, FALSE, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean apply_project_file(CordonPolicy *policy, GError **error)
{
    g_autoptr(CordonProjectFile) file = cordon_project_file_read(policy->project, error);

    return file && cordon_policy_apply_outer_files(policy, error) &&
           cordon_project_file_apply(file, policy, error);
}

static gboolean read_approve(GPtrArray *globs, const CordonYaml *map, GError **error)
{
    const CordonYaml *node = cordon_yaml_get(map, "approve");

    return !node || cordon_approve_read(globs, node, error);
}

static gboolean read_approvals(GPtrArray *globs, const CordonYaml *config, const GArray *entries,
                               GError **error)
{
    if (!read_approve(globs, config, error))
        return FALSE;
    for (guint i = 0; i < entries->len; i++) {
        const CordonProjectEntry *entry = &g_array_index(entries, CordonProjectEntry, i);

        if (entry->kind != CORDON_KEY_ABOVE && !read_approve(globs, entry->settings, error))
            return FALSE;
    }
    return TRUE;
}

GStrv cordon_policy_load_approvals(const char *project, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();
    g_autoptr(CordonYaml) config = NULL;
    gboolean untrusted = FALSE;

    if (!cordon_settings_load_user(&config, error))
        return NULL;

    g_autoptr(GArray) entries = cordon_project_entries(config, project, error);
    if (!entries || !find_untrusted(NULL, config, entries, &untrusted, error) ||
        (!untrusted && !read_approvals(policy->approve, config, entries, error)))
        return NULL;
    return g_strdupv((char **)policy->approve->pdata);
}

/* A secret goes only where it is bound, and GitHub serves git and gh from two hosts. */
static void mention_gh(CordonPolicy *policy)
{
    static const char api[] = "api.github.com";

    if (cordon_policy_allows_name(policy, api) || cordon_policy_denies(policy, api, 0, NULL, NULL))
        return;
    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];

        if (g_str_equal(secret->host, "github.com") &&
            g_strv_contains(CORDON_STRV("GH_TOKEN", "GITHUB_TOKEN"), secret->name))
            cordon_policy_notice(policy, "git can use %s; for gh, add --secret %s@%s", secret->name,
                                 secret->name, api);
    }
}

CordonPolicy *cordon_policy_load(const CordonFlag *flags, const char *project,
                                 const CordonFlag *profile, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();
    g_autoptr(CordonYaml) config = NULL;
    gboolean untrusted = FALSE;

    policy->project = g_strdup(project);
    if (!cordon_settings_load_user(&config, error))
        return NULL;

    g_autoptr(GArray) entries = cordon_project_entries(config, project, error);
    if (!entries || !find_untrusted(flags, config, entries, &untrusted, error))
        return NULL;

    CordonAuthor user = untrusted ? CORDON_AUTHOR_USER_WARY : CORDON_AUTHOR_USER;
    if (!apply_flags(policy, profile, CORDON_HIDE_STANDING, error) ||
        (config && !cordon_policy_apply_file(policy, config, user, TRUE, error)) ||
        (project && !untrusted && !apply_project_file(policy, error)) ||
        !apply_entries(policy, entries, user, error) ||
        (project && !cordon_saved_apply(policy, untrusted, error)) ||
        (!untrusted && !read_approvals(policy->approve, config, entries, error)) ||
        !apply_flags(policy, flags, CORDON_HIDE_FLAG, error) ||
        !cordon_policy_settle(policy, error) || !cordon_deny_check(policy, error) ||
        !cordon_policy_settle_environment(policy, error))
        return NULL;
    policy->untrusted = untrusted;
    mention_gh(policy);
    cordon_mirrors_explain(policy, policy);
    return g_steal_pointer(&policy);
}

CordonPolicy *cordon_policy_for_steps(const CordonPolicy *policy, const CordonSteps *steps,
                                      GError **error)
{
    /* Listed one by one, so that an option added later is not handed to steps by default. */
    static const char *const kept[] = {
        "version",   "project", "image", "cpus",       "memory",  "disk",
        "accel",     "hide",    "from",  "no-history", "resolve", "upstream-ca",
        "untrusted", "timeout", "deny",  "no-hooks",   "arch",    NULL,
    };
    g_autoptr(json_t) all = cordon_policy_to_json(policy);
    g_autoptr(json_t) some = json_object();

    for (gsize i = 0; kept[i]; i++)
        json_object_set(some, kept[i], json_object_get(all, kept[i]));

    g_autoptr(CordonPolicy) derived = cordon_policy_from_json(some, error);
    for (guint i = 0; derived && i < steps->allow->len; i++) {
        if (!apply_flag(derived, cordon_setting_find("allow"), steps->allow->pdata[i], error))
            return NULL;
    }
    if (derived)
        cordon_mirrors_explain(derived, derived);
    return g_steal_pointer(&derived);
}
