#include "git/index.h"

#include "base/hash.h"
#include "base/path.h"

#include <string.h>

GHashTable *cordon_index_listing_new(void)
{
    return g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
}

const char *cordon_index_at(const GHashTable *listing, const char *path)
{
    const char *text = g_hash_table_lookup((GHashTable *)listing, path);

    return text != NULL ? text : "";
}

void cordon_index_add_record(GHashTable *listing, const char *record)
{
    int length = (int)strcspn(record, "\t");
    const char *path = record + length + (record[length] != '\0');
    const char *earlier = cordon_index_at(listing, path);

    g_hash_table_insert(
        listing, g_strdup(path),
        g_strdup_printf("%s%s%.*s", earlier, *earlier != '\0' ? "\n" : "", length, record));
}

GHashTable *cordon_index_read(const CordonRepository *repository, GError **error)
{
    g_autoptr(GBytes) output =
        cordon_repository_run(repository, CORDON_STRV("ls-files", "--stage", "-z"), NULL, error);
    g_autoptr(GPtrArray) records = output != NULL ? cordon_git_split(output) : NULL;
    GHashTable *listing = records != NULL ? cordon_index_listing_new() : NULL;

    for (guint i = 0; listing != NULL && i < records->len; i++)
        cordon_index_add_record(listing, records->pdata[i]);
    return listing;
}

/* Returns: input that names the paths of @listing which are to stay out of the work tree. */
static GString *list_sparse(const CordonRepository *repository, GHashTable *listing, GError **error)
{
    g_autoptr(GBytes) output =
        cordon_repository_run(repository, CORDON_STRV("ls-files", "-t", "-z"), NULL, error);
    g_autoptr(GPtrArray) records = output != NULL ? cordon_git_split(output) : NULL;
    GString *paths = records != NULL ? g_string_new(NULL) : NULL;

    for (guint i = 0; paths != NULL && i < records->len; i++) {
        const char *record = records->pdata[i];

        if (g_str_has_prefix(record, "S ") &&
            g_str_has_suffix(cordon_index_at(listing, record + 2), " 0"))
            g_string_append_printf(paths, "%s%c", record + 2, '\0');
    }
    return paths;
}

/* Every removal comes first: it clears a path's stages, and lets a file and a folder trade. */
static GString *make_orders(GHashTable *listing, const char *any_id)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(listing);
    GString *orders = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(orders, "0 %s\t%s%c", any_id, (char *)paths->pdata[i], '\0');
    for (guint i = 0; i < paths->len; i++) {
        g_auto(GStrv) stages = g_strsplit(cordon_index_at(listing, paths->pdata[i]), "\n", -1);

        for (char **stage = stages; *stage != NULL; stage++)
            g_string_append_printf(orders, "%s\t%s%c", *stage, (char *)paths->pdata[i], '\0');
    }
    return orders;
}

static gboolean update(const CordonRepository *repository, const char *const *args,
                       const GString *input, GError **error)
{
    g_autoptr(GBytes) nothing = cordon_repository_run(repository, args, input, error);

    return nothing != NULL;
}

gboolean cordon_index_write(const CordonRepository *repository, GHashTable *listing, GError **error)
{
    /* A removal needs an id too, of the length that this repository's have. */
    g_autofree char *any_id =
        cordon_repository_ask(repository, CORDON_STRV("hash-object", "/dev/null"), error);
    g_autoptr(GString) sparse = any_id != NULL ? list_sparse(repository, listing, error) : NULL;
    g_autoptr(GString) orders = sparse != NULL ? make_orders(listing, any_id) : NULL;

    return orders != NULL &&
           update(repository, CORDON_STRV("update-index", "-z", "--index-info"), orders, error) &&
           (sparse->len == 0 ||
            update(repository, CORDON_STRV("update-index", "--skip-worktree", "-z", "--stdin"),
                   sparse, error));
}

gboolean cordon_index_is_unmerged(const char *text)
{
    return *text != '\0' && !g_str_has_suffix(text, " 0");
}

guint32 cordon_index_mode(const char *text)
{
    return (guint32)g_ascii_strtoull(text, NULL, 8);
}

char *cordon_index_object(const char *text)
{
    const char *id = text + strcspn(text, " ");

    id += *id != '\0';
    return g_strndup(id, strcspn(id, " "));
}
