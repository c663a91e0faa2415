/*
 * One small file per project. They are not written into config.yaml, whose comments and layout are
 * the user's, nor into cordon.yaml, which a guest can edit and a clone would bring along.
 */
#include "policy/saved.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "policy/settings.h"

#include <sys/file.h>

enum {
    SAVED_VERSION = 1
};

static char *saved_path(const char *project)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);

    return cordon_dir_path(CORDON_DIR_DATA, "rules", name, NULL);
}

json_t *cordon_saved_load(const char *project, GError **error)
{
    g_autofree char *path = saved_path(project);

    if (cordon_is_missing(path))
        return json_pack("{so s[] s[]}", "project", cordon_json_from_bytes(project), "allow",
                         "deny");

    g_autoptr(json_t) saved = cordon_json_load(path, SAVED_VERSION, error);
    if (saved == NULL)
        return NULL;
    if (json_is_array(json_object_get(saved, "allow")) &&
        json_is_array(json_object_get(saved, "deny")))
        return g_steal_pointer(&saved);
    cordon_fail(error, "%s is damaged; delete it, and save the project's rules again", path);
    return NULL;
}

/* A host is saved in its shortest spelling, even if a preset has the same name. */
static gboolean apply_rule(CordonPolicy *policy, const CordonSetting *setting, const char *rule,
                           GError **error)
{
    return rule != NULL && rule[0] == '@'
               ? cordon_setting_apply_written(setting, policy, rule, NULL, error)
               : cordon_setting_apply(setting, policy, rule, NULL, error);
}

static gboolean apply_kind(CordonPolicy *policy, const json_t *saved, const char *kind,
                           GError **error)
{
    const json_t *rule;
    gsize i;

    json_array_foreach (json_object_get(saved, kind), i, rule) {
        if (!apply_rule(policy, cordon_setting_find(kind), json_string_value(rule), error)) {
            g_prefix_error(error, "a saved rule, which `cordon allow --forget` drops: ");
            return FALSE;
        }
    }
    return TRUE;
}

gboolean cordon_saved_apply(CordonPolicy *policy, gboolean untrusted, GError **error)
{
    g_autoptr(json_t) saved = cordon_saved_load(policy->project, error);

    return saved != NULL && apply_kind(policy, saved, "deny", error) &&
           (untrusted || apply_kind(policy, saved, "allow", error));
}

/* Returns: @text in its one spelling, if it has one. */
static json_t *spell(const char *text)
{
    g_autoptr(CordonRule) rule = cordon_rule_parse(text, NULL);

    return cordon_json_from_bytes(rule != NULL ? rule->text : text);
}

static gboolean drop(json_t *rules, const json_t *rule)
{
    for (gsize i = 0; i < json_array_size(rules); i++) {
        if (json_equal(json_array_get(rules, i), rule))
            return json_array_remove(rules, i) == 0;
    }
    return FALSE;
}

static int lock_rules(GError **error)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_DATA, "rules", NULL);
    g_autofree char *path = g_build_filename(folder, "lock", NULL);

    return cordon_make_dir(folder, error) ? cordon_lock(path, LOCK_EX, error) : -1;
}

gboolean cordon_saved_add(const char *project, const char *kind, const char *rule, GError **error)
{
    cordon_autofd int lock = lock_rules(error);
    g_autoptr(json_t) saved = lock >= 0 ? cordon_saved_load(project, error) : NULL;
    g_autoptr(json_t) spelled = spell(rule);
    g_autofree char *path = saved_path(project);

    if (saved == NULL)
        return FALSE;
    drop(json_object_get(saved, "allow"), spelled);
    drop(json_object_get(saved, kind), spelled);
    json_array_append(json_object_get(saved, kind), spelled);
    return cordon_json_save(path, saved, SAVED_VERSION, error);
}

gboolean cordon_saved_forget(const char *project, const char *rule, GError **error)
{
    cordon_autofd int lock = lock_rules(error);
    g_autoptr(json_t) saved = lock >= 0 ? cordon_saved_load(project, error) : NULL;
    g_autoptr(json_t) spelled = spell(rule);
    g_autofree char *path = saved_path(project);

    if (saved == NULL)
        return FALSE;
    gboolean was_granted = drop(json_object_get(saved, "allow"), spelled);
    if (!drop(json_object_get(saved, "deny"), spelled) && !was_granted)
        return cordon_fail(error, "%s is not saved for this project; `cordon allow` lists what is",
                           rule);
    return cordon_json_save(path, saved, SAVED_VERSION, error);
}
