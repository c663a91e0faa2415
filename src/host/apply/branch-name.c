#include "apply/branch-name.h"

#include "changes/spelling.h"
#include "review/commits.h"

#include <string.h>

#define HEADS "refs/heads/"
#define LENGTH_MAX 150

struct CordonBranches {
    GHashTable *commits;   /* a branch's short name -> id */
    GHashTable *barred;    /* checked out, a folder of branches, or what a tag or remote goes by */
    GHashTable *remote;    /* the names that a remote's branches may have there */
    GHashTable *spellings; /* on some hosts MAIN would replace main, and ORIGIN/x hide origin/x */
};

static void add_ref(CordonBranches *branches, const char *id, const char *ref, gboolean in_use)
{
    const char *slash = strchr(ref + strlen("refs/"), '/');
    g_autofree char *name = g_strdup(slash != NULL ? slash + 1 : ref);

    if (cordon_ref_is_branch(ref))
        g_hash_table_insert(branches->commits, g_strdup(name), g_strdup(id));
    cordon_spellings_add(branches->spellings, name);
    /* A remote's own name can have slashes too. */
    for (const char *at = name;
         g_str_has_prefix(ref, "refs/remotes/") && (at = strchr(at, '/')) != NULL;)
        g_hash_table_add(branches->remote, g_strdup(++at));
    if (in_use || g_str_has_prefix(ref, "refs/tags/") || g_str_has_prefix(ref, "refs/remotes/"))
        g_hash_table_add(branches->barred, g_strdup(name));
    while (!g_str_has_prefix(ref, "refs/tags/") && cordon_change_path_ascend(name) &&
           (cordon_ref_is_branch(ref) || strchr(name, '/') == NULL))
        g_hash_table_add(branches->barred, g_strdup(name));
}

CordonBranches *cordon_branches_read(const CordonRepository *repository, GError **error)
{
    g_autoptr(GBytes) list = cordon_repository_run(
        repository,
        CORDON_STRV("for-each-ref",
                    "--format=%(objectname) %(refname) %(if)%(worktreepath)%(then)y%(else)n%(end)",
                    "refs/heads", "refs/tags", "refs/remotes"),
        NULL, error);

    if (list == NULL)
        return NULL;

    g_autoptr(GPtrArray) lines = cordon_git_lines(list);
    CordonBranches *branches = g_new(CordonBranches, 1);
    *branches =
        (CordonBranches){ cordon_change_path_table(g_free), cordon_change_path_table(NULL),
                          cordon_change_path_table(NULL), cordon_change_path_table(g_free) };
    for (guint i = 0; i < lines->len; i++) {
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], " ", 3);

        if (g_strv_length(fields) == 3)
            add_ref(branches, fields[0], fields[1], *fields[2] == 'y');
    }
    return branches;
}

void cordon_branches_free(CordonBranches *branches)
{
    g_hash_table_unref(branches->commits);
    g_hash_table_unref(branches->barred);
    g_hash_table_unref(branches->remote);
    g_hash_table_unref(branches->spellings);
    g_free(branches);
}

/* Git allows much that a shell would act on, and names that it would take for something else. */
static gboolean is_fit(const char *name)
{
    return strlen(name) <= LENGTH_MAX && g_utf8_validate(name, -1, NULL) &&
           g_regex_match_simple("^\\w[\\w.+#@=,-]*(/\\w[\\w.+#@=,-]*)*\\z", name, 0, 0) &&
           !g_regex_match_simple(
               "\\.\\.|\\.(lock)?(/|$)|^([A-Z_]*HEAD|(?i:([a-z_]*_)?head|stash)|[0-9a-f]{40,})$|"
               "^(?i:refs|heads|tags|remotes|cordon|cordon-runs)(/|$)",
               name, 0, 0);
}

/* An earlier merge may have had to number it. */
static gboolean is_named(const char *branch, const char *name)
{
    const char *rest = branch != NULL && g_str_has_prefix(cordon_ref_shorten(branch), name)
                           ? cordon_ref_shorten(branch) + strlen(name)
                           : NULL;

    return rest != NULL && g_regex_match_simple("^(\\.[0-9]+)?$", rest, G_REGEX_RAW, 0);
}

char *cordon_branches_want(const CordonBranches *branches, const CordonChanges *changes,
                           const CordonTip *tip, const CordonHead *head)
{
    const char *name = tip->guest_name;

    if (name == NULL ||
        (head->branch != NULL && g_str_equal(cordon_ref_shorten(head->branch), name)))
        return NULL;
    /* If the set does not say where the guest started, it could be any of the user's branches. */
    if (changes->start_branch != NULL ? cordon_changes_started_on(changes, name)
                                      : g_hash_table_contains(branches->commits, name))
        return NULL;

    g_autofree char *spare = g_strconcat("from-", changes->name, NULL);
    g_autofree char *stem = cordon_spellings_fit_ref(branches->spellings, branches->commits,
                                                     is_fit(name)    ? name
                                                     : is_fit(spare) ? spare
                                                                     : "from-cordon");
    return is_named(head->branch, stem) ? NULL : g_steal_pointer(&stem);
}

char *cordon_branches_place(const CordonBranches *branches, const CordonChanges *changes,
                            const char *wanted, const char *commit, const char **before)
{
    for (guint n = 1;; n++) {
        g_autofree char *name = n == 1 ? g_strdup(wanted) : g_strdup_printf("%s.%u", wanted, n);

        *before = g_hash_table_lookup(branches->commits, name);
        if (!g_hash_table_contains(branches->barred, name) &&
            (*before != NULL ? cordon_review_is_ancestor(changes, "", *before, commit)
                             : g_str_equal(cordon_spellings_find(branches->spellings, name), name)))
            return g_strconcat(HEADS, name, NULL);
    }
}

gboolean cordon_branches_lack(const CordonBranches *branches, const char *branch)
{
    return !g_hash_table_contains(branches->commits, cordon_ref_shorten(branch)) &&
           !g_hash_table_contains(branches->remote, cordon_ref_shorten(branch));
}
