#include "changes/spelling.h"

#include "base/file.h"
#include "base/path.h"
#include "changes/path.h"
#include "changes/worktree.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* No rename has more, and a guest must not make this take for ever. The rest end as conflicts. */
#define ALIASES_MAX 8

typedef struct {
    GHashTable *names;
    GHashTable *by_fold; /* (nullable) until needed; see index_add() */
} Folder;

struct CordonSpeller {
    int root;
    GHashTable *folders; /* path -> Folder, or NULL where there is none */
};

static void folder_free(gpointer data)
{
    Folder *folder = data;

    if (folder == NULL)
        return;
    g_hash_table_unref(folder->names);
    g_clear_pointer(&folder->by_fold, g_hash_table_unref);
    g_free(folder);
}

CordonSpeller *cordon_speller_new(int root)
{
    CordonSpeller *speller = g_new(CordonSpeller, 1);

    *speller = (CordonSpeller){ root, cordon_change_path_table(folder_free) };
    return speller;
}

void cordon_speller_free(CordonSpeller *speller)
{
    g_hash_table_unref(speller->folders);
    g_free(speller);
}

static GHashTable *index_new(void)
{
    return cordon_change_path_table((GDestroyNotify)g_ptr_array_unref);
}

/* Returns: (nullable): the spellings in @index that some file system takes for @path. */
static GPtrArray *index_find(GHashTable *index, const char *path)
{
    g_autofree char *folded = cordon_change_path_fold(path);

    return g_hash_table_lookup(index, folded);
}

static void index_add(GHashTable *index, const char *path)
{
    GPtrArray *alike = index_find(index, path);

    if (alike == NULL) {
        alike = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(index, cordon_change_path_fold(path), alike);
    }
    g_ptr_array_add(alike, g_strdup(path));
}

static Folder *find_folder(CordonSpeller *speller, const char *path)
{
    Folder *folder = NULL;

    if (g_hash_table_lookup_extended(speller->folders, path, NULL, (gpointer *)&folder))
        return folder;

    GHashTable *names = cordon_worktree_list(speller->root, path);
    if (names != NULL)
        folder = g_memdup2(&(Folder){ names }, sizeof *folder);
    g_hash_table_insert(speller->folders, g_strdup(path), folder);
    return folder;
}

static const GPtrArray *list_alike(Folder *folder, const char *name)
{
    if (folder->by_fold == NULL) {
        g_autoptr(GPtrArray) names = cordon_path_keys(folder->names);

        folder->by_fold = index_new();
        for (guint i = 0; i < names->len; i++)
            index_add(folder->by_fold, names->pdata[i]);
    }
    return index_find(folder->by_fold, name);
}

/* The file system decides: it may keep apart names that cordon_change_path_fold() does not. */
static const char *spell_name(CordonSpeller *speller, const char *parent, const char *name)
{
    Folder *folder = find_folder(speller, parent);
    const GPtrArray *alike = folder != NULL && !g_hash_table_contains(folder->names, name)
                                 ? list_alike(folder, name)
                                 : NULL;
    cordon_autofd int fd = alike != NULL ? cordon_worktree_folder(speller->root, parent) : -1;
    struct stat opened, listed;

    if (fd < 0 || fstatat(fd, name, &opened, AT_SYMLINK_NOFOLLOW) != 0)
        return name;
    for (guint i = 1; i < alike->len; i++) {
        if (fstatat(fd, alike->pdata[i], &listed, AT_SYMLINK_NOFOLLOW) == 0 &&
            listed.st_ino == opened.st_ino)
            return alike->pdata[i];
    }
    return alike->pdata[0];
}

char *cordon_speller_spell(CordonSpeller *speller, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", CORDON_CHANGE_DEPTH_MAX + 1);
    GString *spelled = g_string_new(NULL);

    for (guint i = 0; names[i] != NULL; i++) {
        const char *name = spell_name(speller, spelled->str, names[i]);

        g_string_append(g_string_append(spelled, i > 0 ? "/" : ""), name);
    }
    return g_string_free(spelled, FALSE);
}

gboolean cordon_speller_is_alias(CordonSpeller *speller, const char *path)
{
    g_autofree char *spelled = cordon_speller_spell(speller, path);

    return !g_str_equal(spelled, path);
}

static gboolean is_short_name(const char *name)
{
    g_autofree char *text = g_utf8_make_valid(name, -1);

    return g_regex_match_simple("\\A[^. ]{1,6}~[0-9]{1,6}(\\.[^. ]{1,3})?[. ]*\\z", text, 0, 0);
}

gboolean cordon_speller_may_abbreviate(CordonSpeller *speller, const char *path)
{
    g_autofree char *above = g_strdup(path);

    while (strchr(above, '~') != NULL) {
        g_autofree char *name = g_strdup(cordon_change_path_name(above));

        cordon_change_path_ascend(above);
        if (!is_short_name(name))
            continue;

        const Folder *folder = find_folder(speller, above);
        if (folder == NULL || !g_hash_table_contains(folder->names, name))
            return TRUE;
    }
    return FALSE;
}

static gboolean are_one(CordonSpeller *speller, const char *one, const char *other)
{
    g_autofree char *first = cordon_speller_spell(speller, one);
    g_autofree char *second = cordon_speller_spell(speller, other);

    return g_str_equal(first, second);
}

GHashTable *cordon_spellings_index(const GPtrArray *paths)
{
    g_autoptr(GHashTable) seen = cordon_change_path_table(NULL);
    GHashTable *index = index_new();

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *above = g_strdup(paths->pdata[i]);

        for (; *above != '\0' && g_hash_table_add(seen, g_strdup(above));
             cordon_change_path_ascend(above))
            index_add(index, above);
    }
    return index;
}

/* Returns: @set's own copy of @path. */
static char *keep(GHashTable *set, const char *path)
{
    if (!g_hash_table_contains(set, path))
        g_hash_table_add(set, g_strdup(path));
    return g_hash_table_lookup(set, path);
}

static void add_aliases(CordonSpeller *speller, GHashTable *arriving, const char *path,
                        GHashTable *files, GHashTable *all)
{
    g_autofree char *above = g_strdup(path);

    for (; *above != '\0'; cordon_change_path_ascend(above)) {
        const GPtrArray *alike = index_find(arriving, above);

        for (guint i = 0; alike != NULL && i < MIN(alike->len, ALIASES_MAX); i++) {
            if (g_str_equal(alike->pdata[i], above) || !are_one(speller, alike->pdata[i], above))
                continue;

            g_autofree char *alias = g_strconcat(alike->pdata[i], path + strlen(above), NULL);
            keep(all, alike->pdata[i]);
            g_hash_table_add(files, keep(all, alias));
        }
    }
}

GHashTable *cordon_speller_widen(CordonSpeller *speller, GHashTable *vanishing,
                                 const GPtrArray *arriving)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(vanishing);
    g_autoptr(GHashTable) index = paths->len > 0 ? cordon_spellings_index(arriving) : NULL;
    GHashTable *aliases = cordon_change_path_table(NULL);

    for (guint i = 0; i < paths->len; i++)
        add_aliases(speller, index, paths->pdata[i], vanishing, aliases);
    return aliases;
}

void cordon_spellings_add(GHashTable *spellings, const char *path)
{
    g_autofree char *above = g_strdup(path);

    for (; *above != '\0'; cordon_change_path_ascend(above)) {
        g_autofree char *folded = cordon_change_path_fold(above);

        if (g_hash_table_contains(spellings, folded))
            return;
        g_hash_table_insert(spellings, g_steal_pointer(&folded), g_strdup(above));
    }
}

const char *cordon_spellings_find(GHashTable *spellings, const char *path)
{
    g_autofree char *folded = cordon_change_path_fold(path);
    const char *known = g_hash_table_lookup(spellings, folded);

    return known != NULL ? known : path;
}

char *cordon_spellings_fit_ref(GHashTable *spellings, GHashTable *refs, const char *ref)
{
    g_auto(GStrv) names = g_strsplit(ref, "/", -1);
    GString *fit = g_string_new(names[0]);

    for (guint i = 1; names[0] != NULL && names[i] != NULL; i++) {
        g_autofree char *known = g_strdup(cordon_spellings_find(spellings, fit->str));

        if (g_hash_table_contains(refs, fit->str) || g_hash_table_contains(refs, known))
            g_string_append_printf(fit, "-%s", names[i]);
        else
            g_string_printf(fit, "%s/%s", known, names[i]);
    }
    return g_string_free(fit, FALSE);
}
