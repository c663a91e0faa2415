#include "project/checkout.h"

#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "project/shadow.h"

CordonCheckout *cordon_checkout_new(const char *path, CordonProject *project)
{
    CordonCheckout *checkout = g_new0(CordonCheckout, 1);

    checkout->path = g_strdup(path);
    checkout->project = project;
    checkout->tracked = g_hash_table_new(cordon_hash_string, g_str_equal);
    checkout->unwatched = g_hash_table_new(cordon_hash_string, g_str_equal);
    checkout->staged = g_hash_table_new_full(cordon_hash_string, g_str_equal, NULL, g_free);
    checkout->blobs = g_hash_table_new_full(cordon_hash_string, g_str_equal, NULL, g_free);
    checkout->unmerged = g_string_new(NULL);
    checkout->copies = g_string_chunk_new(4096);
    return checkout;
}

void cordon_checkout_free(CordonCheckout *checkout)
{
    g_hash_table_unref(checkout->tracked);
    g_hash_table_unref(checkout->unwatched);
    g_hash_table_unref(checkout->staged);
    g_hash_table_unref(checkout->blobs);
    g_clear_pointer(&checkout->index, g_bytes_unref);
    g_clear_pointer(&checkout->differences, g_bytes_unref);
    g_string_free(checkout->unmerged, TRUE);
    g_string_chunk_free(checkout->copies);
    cordon_project_free(checkout->project);
    g_free(checkout->path);
    g_free(checkout);
}

typedef struct {
    char *path;
    const char *id;
    int id_length;
    gboolean unmerged;
} IndexLine;

/* Lines are "TAG MODE ID STAGE\tPATH". */
static gboolean parse_line(char *text, IndexLine *line)
{
    char *id = strchr(text + strnlen(text, 2), ' '), *tab = strchr(text, '\t');

    if (id == NULL || tab == NULL || tab - id < 3)
        return FALSE;
    *line = (IndexLine){ tab + 1, id + 1, (int)(tab - id - 3), tab[-1] != '0' };
    return TRUE;
}

static void add_tracked(CordonCheckout *checkout, char *path)
{
    g_autofree char *parent = g_strdup(path);
    char *slash;

    g_hash_table_insert(checkout->tracked, path, GINT_TO_POINTER(S_IFREG));
    while ((slash = strrchr(parent, '/')) != NULL) {
        *slash = '\0';
        if (g_hash_table_contains(checkout->tracked, parent))
            break;
        g_hash_table_insert(checkout->tracked, g_string_chunk_insert(checkout->copies, parent),
                            GINT_TO_POINTER(S_IFDIR));
    }
}

static GBytes *compare_index(const CordonProject *project, const char *tree, GError **error)
{
    return cordon_packing_ask(project,
                              CORDON_STRV("diff-index", "--cached", "--raw", "-z", "--no-renames",
                                          "--no-abbrev", "--ignore-submodules", tree, "--"),
                              NULL, error);
}

/* A branch with no commits is compared with the empty tree. */
static GBytes *compare_with_head(const CordonProject *project, GError **error)
{
    GBytes *differences = compare_index(project, "HEAD", NULL);

    if (differences != NULL)
        return differences;
    g_autoptr(GBytes) tree = cordon_packing_ask(
        project, CORDON_STRV("rev-parse", "-q", "--verify", "HEAD"), NULL, error);

    if (tree != NULL && g_bytes_get_size(tree) == 0) {
        g_bytes_unref(tree);
        tree = cordon_packing_ask(project, CORDON_STRV("hash-object", "-t", "tree", "--stdin"),
                                  NULL, error);
    }
    g_autofree char *id = tree ? g_strchomp(g_strdup(cordon_git_text(tree))) : NULL;

    return id ? compare_index(project, id, error) : NULL;
}

/* Records are ":MODE MODE ID ID STATUS", then the path. */
static void add_staged(CordonCheckout *checkout, const char *text, char *path)
{
    char *record = g_string_chunk_insert(checkout->copies, text);
    const char *fields[5];

    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
        if ((fields[i] = strsep(&record, " ")) == NULL)
            return;
    }
    CordonStaged staged = { g_str_equal(fields[0], ":000000") ? NULL : fields[2],
                            g_str_equal(fields[1], "000000") ? NULL : fields[3], fields[0] + 1 };

    g_hash_table_insert(checkout->staged, path, g_memdup2(&staged, sizeof staged));
}

static void add_index(CordonCheckout *checkout)
{
    g_autoptr(GPtrArray) records = cordon_git_split(checkout->index);
    IndexLine line;

    for (guint i = 0; i < records->len; i++) {
        char *text = records->pdata[i];

        if (!parse_line(text, &line))
            continue;
        if (line.unmerged)
            g_string_append_printf(checkout->unmerged, "%.*s\n", line.id_length, line.id);
        if (text[0] != 'H')
            g_hash_table_add(checkout->unwatched, line.path);
        add_tracked(checkout, line.path);
    }
}

gboolean cordon_checkout_read(CordonCheckout *checkout, GError **error)
{
    if (checkout->project->git_dir == NULL)
        return TRUE;
    checkout->index = cordon_packing_ask(checkout->project,
                                         CORDON_STRV("ls-files", "-s", "-v", "-z"), NULL, error);
    if (checkout->index == NULL)
        return FALSE;
    add_index(checkout);
    checkout->differences = compare_with_head(checkout->project, error);
    if (checkout->differences == NULL)
        return FALSE;
    g_autoptr(GPtrArray) fields = cordon_git_split(checkout->differences);

    for (guint i = 0; i + 1 < fields->len; i += 2)
        add_staged(checkout, fields->pdata[i], fields->pdata[i + 1]);
    return TRUE;
}

gboolean cordon_checkout_is_committed(const CordonCheckout *checkout, const char *path)
{
    const CordonStaged *staged = g_hash_table_lookup(checkout->staged, path);

    return staged ? staged->committed != NULL
                  : GPOINTER_TO_INT(g_hash_table_lookup(checkout->tracked, path)) == S_IFREG;
}

static void list_blobs(const CordonCheckout *checkout, GHashTable *blobs)
{
    g_autoptr(GPtrArray) records = checkout->index ? cordon_git_split(checkout->index) : NULL;
    IndexLine line;

    for (guint i = 0; records != NULL && i < records->len; i++) {
        if (parse_line(records->pdata[i], &line) && !line.unmerged)
            g_hash_table_insert(blobs, line.path, g_strndup(line.id, (gsize)line.id_length));
    }
}

GHashTable *cordon_checkout_blobs(const CordonCheckout *checkout)
{
    GHashTable *blobs = g_hash_table_new_full(cordon_hash_string, g_str_equal, NULL, g_free);

    list_blobs(checkout, blobs);
    return blobs;
}

const char *cordon_checkout_committed_blob(const CordonCheckout *checkout, const char *path)
{
    const CordonStaged *staged = g_hash_table_lookup(checkout->staged, path);

    if (staged != NULL)
        return staged->committed;
    if (g_hash_table_size(checkout->blobs) == 0)
        list_blobs(checkout, checkout->blobs);
    return g_hash_table_lookup(checkout->blobs, path);
}

const char *cordon_checkout_path(const CordonCheckout *checkout, const char *path)
{
    gsize length = strlen(checkout->path);

    if (length == 0)
        return path;
    return strncmp(path, checkout->path, length) == 0 && path[length] == '/' ? path + length + 1
                                                                             : NULL;
}
