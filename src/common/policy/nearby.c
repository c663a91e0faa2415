/* Every file is read here as a stranger's would be, so none can grant or run anything. */
#include "policy/nearby.h"
#include "policy/locate.h"
#include "policy/projects.h"
#include "policy/settings.h"
#include "policy/trust.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/wildcard.h"

#include <string.h>

/* Of any file only the limits are taken, as from a stranger's or from an entry for a folder above.
 */
static gboolean read_limits(CordonPolicy *limits, const CordonYaml *map, CordonAuthor author,
                            gboolean top, GError **error)
{
    return map == NULL || cordon_policy_apply_file(limits, map, author, top, error);
}

static gboolean read_entries(CordonPolicy *limits, const CordonYaml *config, const char *folder,
                             GError **error)
{
    g_autoptr(GArray) entries = cordon_project_entries(config, folder, error);

    for (guint i = 0; entries != NULL && i < entries->len; i++) {
        if (!read_limits(limits, g_array_index(entries, CordonProjectEntry, i).settings,
                         CORDON_AUTHOR_ABOVE, FALSE, error))
            return FALSE;
    }
    return entries != NULL;
}

static char **split_names(const char *path)
{
    g_auto(GStrv) all = g_strsplit(path, "/", -1);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (gsize i = 0; all[i] != NULL; i++) {
        if (all[i][0] != '\0' && !g_str_equal(all[i], "."))
            g_strv_builder_add(names, all[i]);
    }
    return g_strv_builder_end(names);
}

/* @live[i] says whether the first i of the @count @names can match the folders passed so far. */
static void pass_folder(char **names, guint count, gboolean *live, const char *folder)
{
    for (guint i = 0; i < count; i++)
        live[i + 1] |= live[i] && g_str_equal(names[i], "**");
    for (guint i = count; i-- > 0;) {
        gboolean any = g_str_equal(names[i], "**");

        live[i + 1] |= live[i] && cordon_wildcard_match(names[i], folder);
        live[i] &= any;
    }
}

static gboolean refuse_whole(const CordonHideSource *source, const char *folder, GError **error)
{
    g_autofree char *pattern = cordon_text_escape(source->pattern);
    g_autofree char *shown = cordon_text_escape(folder);

    return cordon_fail(error, "%s \"%s\" hides all of %s; narrow it, or move that folder",
                       source->label, pattern, shown);
}

/* Adds what the pattern of @source, written from @top, means in the @folder beneath. */
static gboolean add_rebased(CordonPolicy *policy, const CordonHideSource *source, const char *top,
                            const char *folder, GError **error)
{
    const char *pattern = source->pattern, *slash = strchr(pattern, '/');
    gboolean anchored = slash != NULL && slash[1] != '\0';
    gboolean absolute = g_str_has_prefix(pattern, top) && pattern[strlen(top)] == '/';
    g_autofree char *whole =
        g_strconcat(anchored ? "" : "**/", pattern + (absolute ? strlen(top) : 0), NULL);
    g_auto(GStrv) names = split_names(whole), passed = split_names(folder + strlen(top));
    guint count = g_strv_length(names);
    g_autofree gboolean *live = g_new0(gboolean, count + 1);

    live[0] = TRUE;
    for (gsize i = 0; passed[i] != NULL; i++)
        pass_folder(names, count, live, passed[i]);
    if (count > 0 && live[count])
        return refuse_whole(source, folder, error);
    if (!anchored)
        return cordon_policy_add_hide(policy, pattern, source->label, CORDON_HIDE_STANDING, error);
    for (guint i = 0; i < count; i++) {
        g_autofree char *rest = g_strjoinv("/", names + i);
        g_autofree char *text =
            g_strconcat("/", rest, g_str_has_suffix(pattern, "/") ? "/" : "", NULL);

        if (live[i] &&
            !cordon_policy_add_hide(policy, text, source->label, CORDON_HIDE_STANDING, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean take_limits(CordonPolicy *policy, const CordonPolicy *limits, const char *top,
                            const char *folder, GError **error)
{
    for (guint i = 0; i < limits->hide_sources->len; i++) {
        if (!add_rebased(policy, limits->hide_sources->pdata[i], top, folder, error))
            return FALSE;
    }
    for (guint i = 0; i < limits->deny->len; i++) {
        if (!cordon_setting_apply(cordon_setting_find("deny"), policy, limits->deny->pdata[i], NULL,
                                  error))
            return FALSE;
    }
    policy->no_history |= limits->no_history;
    return TRUE;
}

/* Applies to @folder the cordon.yaml in @top, if there is one. */
static gboolean apply_file_in(CordonPolicy *policy, const char *top, const char *folder,
                              GError **error)
{
    g_autofree char *path = NULL;

    if (!cordon_settings_locate_outer(top, folder, &path, error))
        return FALSE;
    if (path == NULL)
        return TRUE;

    g_autoptr(GBytes) bytes = cordon_yaml_read(path, FALSE, error);
    g_autoptr(CordonYaml) map = bytes ? cordon_yaml_parse(path, g_bytes_get_data(bytes, NULL),
                                                          g_bytes_get_size(bytes), error)
                                      : NULL;
    g_autoptr(CordonPolicy) limits = cordon_policy_new();

    cordon_policy_notice(policy,
                         "%s is above this project, so only its hide, deny and no-history "
                         "apply",
                         path);
    return map != NULL && read_limits(limits, map, CORDON_AUTHOR_STRANGER, FALSE, error) &&
           take_limits(policy, limits, top, folder, error);
}

static gboolean apply_files_above(CordonPolicy *policy, const char *folder, GError **error)
{
    g_autofree char *top = g_strdup(folder);

    for (char *slash; (slash = strrchr(top, '/')) != NULL && slash != top;) {
        *slash = '\0';
        if (!apply_file_in(policy, top, folder, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_policy_apply_outer_files(CordonPolicy *policy, GError **error)
{
    return apply_files_above(policy, policy->project, error);
}

GPtrArray *cordon_policy_hide_of_folder(const char *folder, const char *root, GError **error)
{
    g_autoptr(CordonPolicy) limits = cordon_policy_new(), of_root = cordon_policy_new();
    g_autoptr(CordonYaml) config = NULL;

    if (!cordon_settings_load_user(&config, error) ||
        !read_entries(limits, config, folder, error) ||
        !read_entries(of_root, config, root, error) ||
        !take_limits(limits, of_root, root, folder, error) ||
        !apply_file_in(limits, folder, folder, error) || !apply_files_above(limits, folder, error))
        return NULL;
    return g_ptr_array_ref(limits->hide);
}

static gboolean read_today(CordonPolicy *limits, gboolean untrusted, GError **error)
{
    g_autoptr(CordonYaml) config = NULL;

    if (!cordon_settings_load_user(&config, error) ||
        !read_limits(limits, config, CORDON_AUTHOR_ABOVE, TRUE, error) ||
        !read_entries(limits, config, limits->project, error))
        return FALSE;
    if (untrusted || limits->project == NULL)
        return TRUE;

    g_autoptr(CordonProjectFile) file = cordon_project_file_read(limits->project, error);
    return file != NULL &&
           read_limits(limits, file->settings, CORDON_AUTHOR_STRANGER, FALSE, error) &&
           cordon_policy_apply_outer_files(limits, error);
}

CordonPolicy *cordon_policy_refresh_hide(const CordonPolicy *policy, GError **error)
{
    g_autoptr(json_t) json = cordon_policy_to_json(policy);
    g_autoptr(CordonPolicy) copy = cordon_policy_from_json(json, error);
    g_autoptr(CordonPolicy) today = cordon_policy_new();

    today->project = g_strdup(policy->project);
    if (copy == NULL || !read_today(today, policy->untrusted, error))
        return NULL;
    g_ptr_array_set_size(copy->hide_sources, 0);
    for (guint i = 0; i < today->hide_sources->len; i++) {
        const CordonHideSource *source = today->hide_sources->pdata[i];

        if (!g_ptr_array_find_with_equal_func(copy->hide, source->pattern, g_str_equal, NULL) &&
            !cordon_policy_add_hide(copy, source->pattern, source->label, source->scope, error))
            return NULL;
    }
    return g_steal_pointer(&copy);
}
