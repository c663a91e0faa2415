#include "changes/refs.h"

#include "base/error.h"
#include "base/text.h"
#include "changes/spelling.h"

#include <string.h>

#define BRANCHES "refs/heads/cordon"
#define SPARE_BRANCHES "refs/heads/cordon-runs"
#define OTHERS "refs/cordon"

struct CordonRefs {
    GHashTable *objects;     /* ref -> id */
    GHashTable *folders;     /* every name that has refs beneath it */
    GHashTable *checked_out; /* refs */
    GHashTable *placed;      /* refs that this apply has given out */
    GHashTable *tried;       /* a stem -> the last number given out with it */
    GHashTable *spellings;   /* a ref is a file, and some file systems take two names for one */
};

CordonRepository *cordon_refs_open_repository(CordonProjectOpener open, const char *project,
                                              const char *home, const char *quarantine,
                                              GError **error)
{
    g_autofree char *root = g_build_filename(project, home, NULL);
    g_autofree char *dot_git = g_build_filename(root, ".git", NULL);

    if (*home != '\0' && !g_file_test(dot_git, G_FILE_TEST_EXISTS)) {
        g_autofree char *shown = cordon_text_escape(root);

        cordon_fail(error,
                    "%s is not a git repository any more; put it back, with `git submodule update "
                    "--init` if it is a submodule, and try again",
                    shown);
        return NULL;
    }

    CordonProject *opened = open(root, error);
    g_autoptr(CordonRepository) repository =
        opened != NULL ? cordon_repository_new(opened, quarantine, error) : NULL;

    if (repository != NULL && *home != '\0' && strcmp(repository->project->root, root) != 0) {
        cordon_fail(error, "%s is now reached through a link", root);
        return NULL;
    }
    return g_steal_pointer(&repository);
}

static void add(CordonRefs *refs, const char *ref, const char *object)
{
    g_autofree char *above = g_strdup(ref);

    g_hash_table_replace(refs->objects, g_strdup(ref), g_strdup(object));
    cordon_spellings_add(refs->spellings, ref);
    while (cordon_change_path_ascend(above))
        g_hash_table_add(refs->folders, g_strdup(above));
}

CordonRefs *cordon_refs_read(const CordonRepository *repository, GError **error)
{
    g_autofree char *list = cordon_repository_ask(
        repository,
        CORDON_STRV("for-each-ref",
                    "--format=%(objectname) %(refname) %(if)%(worktreepath)%(then)y%(else)n%(end)",
                    BRANCHES, SPARE_BRANCHES, OTHERS),
        error);

    if (list == NULL)
        return NULL;

    g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
    CordonRefs *refs = g_new(CordonRefs, 1);
    *refs = (CordonRefs){ cordon_change_path_table(g_free), cordon_change_path_table(NULL),
                          cordon_change_path_table(NULL),   cordon_change_path_table(NULL),
                          cordon_change_path_table(NULL),   cordon_change_path_table(g_free) };
    for (guint i = 0; lines[i] != NULL; i++) {
        g_auto(GStrv) fields = g_strsplit(lines[i], " ", 3);

        if (g_strv_length(fields) != 3)
            continue;
        add(refs, fields[1], fields[0]);
        if (*fields[2] == 'y')
            g_hash_table_add(refs->checked_out, g_strdup(fields[1]));
    }
    return refs;
}

void cordon_refs_free(CordonRefs *refs)
{
    g_hash_table_unref(refs->objects);
    g_hash_table_unref(refs->folders);
    g_hash_table_unref(refs->checked_out);
    g_hash_table_unref(refs->placed);
    g_hash_table_unref(refs->tried);
    g_hash_table_unref(refs->spellings);
    g_free(refs);
}

const char *cordon_refs_lookup(const CordonRefs *refs, const char *ref)
{
    return g_hash_table_lookup(refs->objects, ref);
}

static gboolean is_named(const char *ref, const char *folder, const char *workspace)
{
    g_autofree char *stem = g_strconcat(folder, "/", workspace, NULL);

    return g_str_has_prefix(ref, stem) && strchr("-.", ref[strlen(stem)]) != NULL;
}

gboolean cordon_refs_is_of_workspace(const char *ref, const char *workspace)
{
    return is_named(ref, BRANCHES, workspace) || is_named(ref, SPARE_BRANCHES, workspace);
}

gboolean cordon_refs_is_checked_out(const CordonRefs *refs, const char *ref)
{
    return g_hash_table_contains(refs->checked_out, ref);
}

static char *find_stem(const CordonRefs *refs, const char *ref)
{
    g_autofree char *stem = cordon_ref_is_branch(ref) && cordon_refs_lookup(refs, BRANCHES) != NULL
                                ? g_strconcat(SPARE_BRANCHES, ref + strlen(BRANCHES), NULL)
                                : g_strdup(ref);

    return cordon_spellings_fit_ref(refs->spellings, refs->objects, stem);
}

/* For a @name that is no ref. */
static gboolean is_free(const CordonRefs *refs, const char *name)
{
    return !g_hash_table_contains(refs->folders, name) &&
           g_str_equal(cordon_spellings_find(refs->spellings, name), name);
}

static char *numbered(const char *stem, guint n)
{
    return n == 1 ? g_strdup(stem) : g_strdup_printf("%s.%u", stem, n);
}

GPtrArray *cordon_refs_earlier(const CordonRefs *refs, const char *ref)
{
    g_autofree char *stem = find_stem(refs, ref);
    GPtrArray *objects = g_ptr_array_new();

    for (guint n = 1;; n++) {
        g_autofree char *name = numbered(stem, n);
        const char *object = cordon_refs_lookup(refs, name);

        if (object != NULL)
            g_ptr_array_add(objects, (char *)object);
        else if (is_free(refs, name))
            return objects;
    }
}

static gboolean can_take(const CordonRefs *refs, const char *name, const char *object,
                         CordonIsAncestor is_ancestor, gpointer data)
{
    const char *there = cordon_refs_lookup(refs, name);

    if (there == NULL)
        return is_free(refs, name);
    /* Moving any other ref could drop a tag's message. */
    return strcmp(there, object) == 0 ||
           (cordon_ref_is_branch(name) && !g_hash_table_contains(refs->placed, name) &&
            !cordon_refs_is_checked_out(refs, name) && is_ancestor(there, object, data));
}

char *cordon_refs_place(CordonRefs *refs, const char *ref, const char *object,
                        CordonIsAncestor is_ancestor, gpointer data, char **before)
{
    g_autofree char *stem = find_stem(refs, ref);

    for (guint n = MAX(GPOINTER_TO_UINT(g_hash_table_lookup(refs->tried, stem)), 1);; n++) {
        g_autofree char *name = numbered(stem, n);

        if (!can_take(refs, name, object, is_ancestor, data))
            continue;
        g_hash_table_insert(refs->tried, g_steal_pointer(&stem), GUINT_TO_POINTER(n));
        if (before != NULL)
            *before = g_strdup(cordon_refs_lookup(refs, name));
        add(refs, name, object);
        g_hash_table_add(refs->placed, g_strdup(name));
        return g_steal_pointer(&name);
    }
}
