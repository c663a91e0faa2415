/*
 * Git has no mark for a filter that encrypts, so one is known by its name, by its commands, or by
 * what it has stored. Few projects have any filter, and the rest are spared the question to git.
 */
#include "project/filters.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "discover/config.h"
#include "discover/view.h"
#include "os/os.h"
#include "project/shadow.h"

#define MAX_RULES (100 << 20) /* git ignores a larger attributes file */
#define SAMPLES 4
#define MAX_SAMPLE (1 << 20)

/* The files that are under one repository's attributes. */
typedef struct {
    CordonInventory *inventory;
    const CordonCheckout *checkout;
    const CordonProject *project; /* the checkout's, or the one around the folder */
    GPtrArray *settings;
    GStrv signs; /* the lines of data/encrypting.txt */
} Scope;

static gboolean names_filter(int folder, const char *path)
{
    g_autoptr(GBytes) bytes = cordon_read_beneath(folder, path, MAX_RULES);
    const char *text = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
    const char *end = text ? text + g_bytes_get_size(bytes) : NULL;

    while (text != NULL && (text = memmem(text, (gsize)(end - text), "filter=", 7)) != NULL) {
        text += strlen("filter=");
        if (end - text < 4 || memcmp(text, "lfs", 3) != 0 || !g_ascii_isspace(text[3]))
            return TRUE;
    }
    return FALSE;
}

static gboolean may_have_filters(const Scope *scope)
{
    const GPtrArray *files = scope->inventory->rule_files;

    for (guint i = 0; i < scope->settings->len; i++) {
        const CordonGitSetting *setting = scope->settings->pdata[i];

        if (g_str_has_prefix(setting->key, "filter.") &&
            !g_str_has_prefix(setting->key, "filter.lfs."))
            return TRUE;
    }
    for (guint i = 0; i < files->len; i++) {
        if (cordon_checkout_path(scope->checkout, files->pdata[i]) != NULL &&
            names_filter(scope->inventory->root, files->pdata[i]))
            return TRUE;
    }
    cordon_autofd int git_dir =
        scope->project->git_dir ? open(scope->project->common_dir, CORDON_O_PATH | O_CLOEXEC) : -1;

    return scope->project == scope->inventory->around ||
           (git_dir >= 0 && names_filter(git_dir, "info/attributes"));
}

/* A shadow has an attribute that unsets every filter, so its work tree is taken as a folder. */
static GBytes *ask_filters(const CordonProject *project, const GString *paths, GError **error)
{
    g_auto(CordonGitView) plain = { 0 };
    CordonGit git = cordon_packing_git(project);

    if (cordon_is_shadow(project)) {
        plain = cordon_view_of_folder(project->root, NULL);
        git.view = &plain;
    }
    git.input = paths;
    return cordon_git_run(&git, CORDON_STRV("check-attr", "-z", "--stdin", "filter"), error);
}

static char *path_for_git(const Scope *scope, const CordonEntry *entry)
{
    return scope->project == scope->inventory->around
               ? cordon_inventory_path_around(scope->inventory, entry->path)
               : g_strdup(cordon_checkout_path(scope->checkout, entry->path));
}

static void add_to_group(GHashTable *groups, const char *filter, CordonEntry *entry)
{
    GPtrArray *group = g_hash_table_lookup(groups, filter);

    if (g_strv_contains(CORDON_STRV("unspecified", "unset", "set", "lfs"), filter))
        return;
    if (group == NULL)
        g_hash_table_insert(groups, g_strdup(filter), group = g_ptr_array_new());
    g_ptr_array_add(group, entry);
}

/* Fills @groups: a filter's name -> its CordonEntry. */
static gboolean group_by_filter(const Scope *scope, GHashTable *groups, GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    g_autoptr(GString) question = g_string_new(NULL);

    for (guint i = 0; i < scope->inventory->entries->len; i++) {
        CordonEntry *entry = scope->inventory->entries->pdata[i];

        if (entry->checkout != scope->checkout || !S_ISREG(entry->stamp.mode) || entry->one_way)
            continue;
        g_autofree char *path = path_for_git(scope, entry);

        g_string_append_len(question, path, (gssize)strlen(path) + 1);
        g_ptr_array_add(asked, entry);
    }
    g_autoptr(GBytes) answer = ask_filters(scope->project, question, error);

    if (answer == NULL)
        return FALSE;
    /* Each answer is the path, the word "filter" and the value. */
    g_autoptr(GPtrArray) fields = cordon_git_split(answer);

    if (fields->len < 3 * asked->len)
        return cordon_fail(error, "git check-attr did not answer for every file");
    for (guint i = 0; i < asked->len; i++)
        add_to_group(groups, fields->pdata[3 * i + 2], asked->pdata[i]);
    return TRUE;
}

static gboolean shows_sign(const Scope *scope, const char *kind, GRegexCompileFlags flags,
                           const char *text, gsize size)
{
    for (gsize i = 0; scope->signs[i] != NULL; i++) {
        if (!g_str_has_prefix(scope->signs[i], kind))
            continue;
        g_autoptr(GRegex) regex =
            g_regex_new(scope->signs[i] + strlen(kind), G_REGEX_RAW | flags, 0, NULL);

        if (regex == NULL || g_regex_match_full(regex, text, (gssize)size, 0, 0, NULL, NULL))
            return TRUE;
    }
    return FALSE;
}

static gboolean sounds_encrypting(const Scope *scope, const char *filter)
{
    g_autoptr(GString) words = g_string_new(filter);

    for (const char *const *verb = CORDON_STRV("clean", "smudge", "process"); *verb; verb++) {
        g_autofree char *key = g_strjoin(".", "filter", filter, *verb, NULL);
        const char *command = cordon_git_config_get(scope->settings, key);
        g_auto(GStrv) parts = g_strsplit(command ? command : "", " ", -1);

        /* The folder that a program lies in says nothing about it. */
        for (gsize i = 0; parts[i] != NULL; i++) {
            const char *slash = strrchr(parts[i], '/');

            g_string_append_printf(words, " %s", slash ? slash + 1 : parts[i]);
        }
    }
    return shows_sign(scope, "word ", G_REGEX_CASELESS, words->str, words->len);
}

static gboolean stores_ciphertext(const Scope *scope, const GPtrArray *group)
{
    guint tried = 0;

    for (guint i = 0; scope->project->git_dir != NULL && i < group->len && tried < SAMPLES; i++) {
        const CordonEntry *entry = group->pdata[i];

        if (entry->stamp.size == 0 || entry->stamp.size > MAX_SAMPLE ||
            !(entry->tracked || scope->project == scope->inventory->around))
            continue;
        g_autofree char *path = path_for_git(scope, entry), *name = g_strconcat(":0:", path, NULL);
        g_autoptr(GBytes) blob =
            cordon_packing_ask(scope->project, CORDON_STRV("cat-file", "blob", name), NULL, NULL);

        if (blob != NULL && shows_sign(scope, "blob ", 0, cordon_git_text(blob),
                                       MIN(g_bytes_get_size(blob), MAX_SAMPLE)))
            return TRUE;
        tried++;
    }
    return FALSE;
}

static gboolean withhold_encrypted(Scope *scope, GError **error)
{
    g_autoptr(GHashTable) groups = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free,
                                                         (GDestroyNotify)g_ptr_array_unref);
    g_autofree char *file = cordon_data_path("encrypting.txt"), *text = NULL;
    GHashTableIter iter;
    GPtrArray *group;
    char *filter;

    if (!group_by_filter(scope, groups, error) || !g_file_get_contents(file, &text, NULL, error))
        return FALSE;
    g_auto(GStrv) signs = g_strsplit(text, "\n", -1);

    scope->signs = signs;
    g_hash_table_iter_init(&iter, groups);
    while (g_hash_table_iter_next(&iter, (gpointer *)&filter, (gpointer *)&group)) {
        if (!sounds_encrypting(scope, filter) && !stores_ciphertext(scope, group))
            continue;
        g_autofree char *detail = g_strdup_printf("git encrypts it, by the filter %.64s", filter);

        for (guint i = 0; i < group->len; i++)
            cordon_inventory_withhold(scope->inventory, group->pdata[i], CORDON_OUT_ENCRYPTED,
                                      detail);
    }
    return TRUE;
}

gboolean cordon_filters_withhold(CordonInventory *inventory, GError **error)
{
    for (guint i = 0; i < inventory->checkouts->len; i++) {
        const CordonCheckout *checkout = cordon_inventory_checkout(inventory, i);
        const CordonProject *project =
            i == 0 && inventory->around ? inventory->around : checkout->project;
        g_autoptr(GPtrArray) settings = cordon_git_config_load(project->git_dir, error);
        Scope scope = { inventory, checkout, project, settings, NULL };

        if (settings == NULL || (may_have_filters(&scope) && !withhold_encrypted(&scope, error)))
            return FALSE;
    }
    return TRUE;
}
