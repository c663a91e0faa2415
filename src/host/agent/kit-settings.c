#include "agent/kit-settings.h"

#include "agent/authorship.h"
#include "agent/formats.h"
#include "agent/keys.h"
#include "agent/kit-commands.h"
#include "agent/kit-mcp.h"
#include "agent/user-file.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define PROJECT_FILE_MAX (256u << 10)
#define IN_PROJECT "./"

typedef struct {
    const CordonKitSheet *sheet;
    GHashTable *done; /* the values that need no more scrubbing */
    const char *fix;  /* for `leave` */
} Pass;

static gboolean drop(json_t *value, const char *key, gpointer data)
{
    (void)value, (void)key, (void)data;
    return FALSE;
}

/* The agent would not start with a model of a provider that it cannot reach. */
static gboolean keep_model(json_t *value, const char *key, gpointer data)
{
    const CordonKitSheet *sheet = ((const Pass *)data)->sheet;
    const CordonAccess *access = sheet->kit->access;
    const char *model = json_string_value(value);

    if (sheet->kit->policy->local_models->len > 0)
        return FALSE;
    if (model == NULL || access == NULL || access->model_prefixes[0] == NULL ||
        cordon_access_serves(access, model))
        return TRUE;
    return cordon_sheet_leave(sheet, key,
                              "this run uses %s, which does not serve %s; export that provider's "
                              "key, or give it a base URL",
                              access->variable, model);
}

static gboolean is_unused(json_t *value)
{
    return json_is_false(value) || json_is_null(value) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

static gboolean leave(json_t *value, const char *key, gpointer data)
{
    const Pass *pass = data;

    return !is_unused(value) && cordon_sheet_leave(pass->sheet, key, "%s", pass->fix);
}

/*
 * The project is at the same path in the guest, but ~ is another folder there, and / starts at the
 * file that has the rule. Returns: a rule such as Read(~/p/x) for the path that it means, or NULL.
 */
static json_t *anchor_rule(const CordonKitSheet *sheet, const char *rule)
{
    const char *project = sheet->kit->policy->project, *path = strchr(rule, '(');
    int tool = path != NULL ? (int)(++path - rule) : 0;

    if (path == NULL || g_str_has_prefix(rule, "Bash("))
        return NULL;
    if (g_str_has_prefix(path, "~/"))
        return json_sprintf("%.*s/%s%s", tool, rule, sheet->kit->home, path + strlen("~"));
    if (path[0] == '/' && path[1] != '/' && cordon_path_is_within(sheet->source.path, project))
        return json_sprintf("%.*s/%s%s", tool, rule, project, path);
    return NULL;
}

/* A rule may well name secrets, so it takes a real token to lose one. */
static gboolean keep_rule(json_t *value, const char *key, gpointer data)
{
    const Pass *pass = data;
    CordonScanner *scanner = pass->sheet->kit->scanner;
    g_autofree char *text = g_strconcat(key, " ", json_string_value(value), NULL);

    if (cordon_scanner_find(scanner, text, strlen(text)) != NULL)
        return cordon_sheet_leave(pass->sheet, "a permission rule",
                                  "it holds a credential; put * in its place");
    cordon_keys_visit_members(value, key, keep_rule, data);
    return TRUE;
}

static gboolean keep_rules(json_t *rules, const char *key, gpointer data)
{
    const Pass *pass = data;

    if (!keep_rule(rules, key, data))
        return FALSE;
    for (gsize i = 0, count = json_array_size(rules); i < count; i++) {
        const char *rule = json_string_value(json_array_get(rules, i));

        if (rule != NULL)
            json_array_append_new(rules, anchor_rule(pass->sheet, rule));
    }
    g_hash_table_add(pass->done, json_incref(rules));
    return TRUE;
}

/* An entry goes whole: with a field missing, an agent may refuse the file and the rules in it. */
static gboolean adapt_command(json_t *entry, const char *key, gpointer data)
{
    const Pass *pass = data;
    gsize fields = json_object_size(entry);

    if (!cordon_sheet_adapt_command(pass->sheet, entry, key))
        return FALSE;
    if (json_is_array(entry))
        cordon_sheet_scrub_words(pass->sheet, entry, key);
    else
        cordon_sheet_scrub(pass->sheet, entry, key, NULL);
    g_hash_table_add(pass->done, json_incref(entry));
    return json_object_size(entry) == fields;
}

static gboolean adapt_path(json_t *value, const char *key, gpointer data)
{
    return cordon_sheet_adapt_path(((const Pass *)data)->sheet, value, key);
}

static gboolean adapt_server(json_t *server, const char *key, gpointer data)
{
    return cordon_sheet_adapt_server(((const Pass *)data)->sheet, server, key);
}

static gboolean adapt_servers(json_t *servers, const char *key, gpointer data)
{
    const Pass *pass = data;

    cordon_keys_visit_members(servers, key, adapt_server, data);
    g_hash_table_add(pass->done, json_incref(servers));
    return TRUE;
}

static void visit_all(Pass *pass, json_t *settings, const char *list, CordonKeyFunc func)
{
    json_t *patterns = json_object_get(pass->sheet->spec, list), *pattern;
    gsize i;

    json_array_foreach (patterns, i, pattern)
        cordon_keys_visit(settings, json_string_value(pattern), pass->sheet->kit->policy->project,
                          func, pass);
}

static void release(gpointer value)
{
    json_decref(value);
}

static void adapt(const CordonKitSheet *sheet, json_t *settings)
{
    const CordonPolicy *policy = sheet->kit->policy;
    g_autoptr(GHashTable) done = g_hash_table_new_full(NULL, NULL, release, NULL);
    Pass pass = { sheet, done };
    json_t *left = json_object_get(sheet->spec, "leave"), *fix;
    const char *pattern;

    json_object_foreach (left, pattern, fix) {
        pass.fix = json_string_value(fix);
        cordon_keys_visit(settings, pattern, policy->project, leave, &pass);
    }
    visit_all(&pass, settings, "drop", drop);
    visit_all(&pass, settings, "models", keep_model);
    visit_all(&pass, settings, "rules", keep_rules);
    visit_all(&pass, settings, "commands", adapt_command);
    visit_all(&pass, settings, "paths", adapt_path);
    visit_all(&pass, settings, "mcp", adapt_servers);
    cordon_sheet_scrub(sheet, settings, "", done);
}

GBytes *cordon_kit_read_project(const CordonKit *kit, const char *name, GError **error)
{
    const char *project = kit->policy->project;
    g_autofree char *path = g_build_filename(project, name, NULL);
    g_autoptr(CordonGlobs) hide = cordon_globs_new_any_case();

    cordon_globs_add_all(hide, kit->policy->hide, project);
    if (cordon_globs_cover(hide, name, FALSE) || !g_file_test(path, G_FILE_TEST_EXISTS)) {
        cordon_fail_as(error, CORDON_ERROR_NOT_FOUND, "the project has no %s", name);
        return NULL;
    }

    cordon_autofd int root = open(project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    GBytes *bytes = cordon_read_beneath(root, name, PROJECT_FILE_MAX);
    if (bytes == NULL)
        cordon_fail_as(error, CORDON_ERROR_REFUSED, "the project's %s: %s", name,
                       errno == EFBIG ? "it is past 256 KiB; shorten it"
                                      : "it is a link, or cannot be read; put a copy in its place");
    return bytes;
}

/* Returns: the settings that @from of `from` names, and their host path; NOT_FOUND if there are
 * none. */
static json_t *load(CordonKit *kit, const char *from, char **path, GError **error)
{
    if (!g_str_has_prefix(from, IN_PROJECT)) {
        *path = cordon_user_path(kit->profile, from);
        if (cordon_kit_check_links(kit, *path))
            return cordon_user_file_load(*path, error);
        cordon_fail_as(error, CORDON_ERROR_NOT_FOUND, "%s is left out", from);
        return NULL;
    }

    g_autoptr(GBytes) bytes = cordon_kit_read_project(kit, from + strlen(IN_PROJECT), error);
    *path = g_canonicalize_filename(from, kit->policy->project);
    return bytes != NULL ? cordon_format_parse(*path, bytes, error) : NULL;
}

static gboolean add_source(CordonKit *kit, json_t *spec, const char *from, json_t *into,
                           GError **error)
{
    g_autofree char *path = NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) all = load(kit, from, &path, &failure);

    if (all == NULL && cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND)
        return TRUE;
    if (all == NULL && cordon_error_code(failure) == CORDON_ERROR_REFUSED) {
        cordon_kit_note(kit, "%s", failure->message);
        return TRUE;
    }
    if (all == NULL && json_object_get(spec, "rules") != NULL)
        return cordon_fail(error, "%s; correct that, or the permission rules in it would not apply",
                           failure->message);
    if (all == NULL) {
        cordon_kit_note(kit, "%s; correct that to have its settings", failure->message);
        return TRUE;
    }

    g_autofree char *real = realpath(path, NULL);
    json_t *only = json_object_get(spec, "only");
    g_autoptr(json_t) settings =
        only != NULL ? cordon_keys_pick(all, only, kit->policy->project) : json_incref(all);
    gboolean is_own = real != NULL && !g_str_has_prefix(from, IN_PROJECT) &&
                      !cordon_guest_could_write(kit->policy->project, real);

    cordon_kit_list(kit, path);
    adapt(&(CordonKitSheet){ kit, { path, is_own }, spec }, settings);
    /* Or "permissions": null in a project would take the user's rules away. */
    if (g_str_has_prefix(from, IN_PROJECT) && json_object_get(spec, "rules") != NULL)
        cordon_keys_drop_misfits(settings, into);
    cordon_keys_merge(into, settings, TRUE);
    return TRUE;
}

/* Returns: a copy of the profile's @value, in which a key {project} is the project's path. */
static json_t *for_project(json_t *value, const char *project)
{
    g_autofree char *valid = g_utf8_make_valid(project, -1);
    const char *name;
    json_t *inner;

    if (!json_is_object(value))
        return json_deep_copy(value);

    json_t *copy = json_object();
    json_object_foreach (value, name, inner)
        json_object_set_new(copy, g_str_equal(name, "{project}") ? valid : name,
                            for_project(inner, project));
    return copy;
}

static gboolean add_file(CordonKit *kit, const char *path, json_t *spec, json_t *sources,
                         GError **error)
{
    g_autoptr(json_t) settings = json_object();
    g_autoptr(json_t) own = for_project(json_object_get(spec, "set"), kit->policy->project);

    for (gsize i = 0; !kit->bare && i < json_array_size(sources); i++) {
        if (!add_source(kit, spec, json_string_value(json_array_get(sources, i)), settings, error))
            return FALSE;
    }
    cordon_keys_merge(settings, own, FALSE);
    if (json_object_size(settings) > 0)
        json_object_set(kit->settings, path, settings);
    return TRUE;
}

/* @pattern has a wildcard in its last name. */
static gboolean add_matching(CordonKit *kit, const char *pattern, json_t *spec, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(pattern);
    g_autofree char *source = cordon_user_path(kit->profile, folder);
    g_auto(GStrv) names = kit->bare ? NULL : cordon_list_folder(source, NULL);

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_autoptr(json_t) sources = json_pack("[s]", path);

        if (g_pattern_match_simple(pattern, path) && !add_file(kit, path, spec, sources, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_kit_add_settings(CordonKit *kit, GError **error)
{
    const char *path;
    json_t *spec;

    json_object_foreach (kit->profile->files, path, spec) {
        if (strchr(path, '*') != NULL
                ? !add_matching(kit, path, spec, error)
                : !add_file(kit, path, spec, json_object_get(spec, "from"), error))
            return FALSE;
    }
    return TRUE;
}
