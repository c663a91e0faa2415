/*
 * The guest lists every file that it ever wrote. So that an edit costs only itself, each collection
 * leaves the next a line for every file that it found equal to the base, with that file's time of
 * change. A guest that lies about the time only delays its own work: a whole collection reads all.
 */
#include "intake/settled.h"

#include "base/error.h"
#include "base/file.h"
#include "intake/receive.h"

#include <sys/stat.h>
#include <unistd.h>

#define STAMPS_SIZE_MAX ((gsize)CORDON_LISTING_RECORDS_MAX * 65)

void cordon_settled_narrow(CordonListing *listing, CordonEvidence *evidence)
{
    GHashTableIter iter;
    gpointer path, listed;

    /* The base knows no folders, so one that was only made in passing would never go again. */
    g_hash_table_iter_init(&iter, listing->paths);
    while (g_hash_table_iter_next(&iter, NULL, &listed)) {
        if (S_ISDIR(((CordonListed *)listed)->mode))
            ((CordonListed *)listed)->mode = 0;
    }
    /* It takes the guest's git to tell a new repository from a worktree. */
    g_hash_table_iter_init(&iter, listing->repositories);
    while (g_hash_table_iter_next(&iter, &path, NULL)) {
        if (*(char *)path != '\0' &&
            cordon_base_repository(evidence->collection->base, path) == NULL)
            g_hash_table_add(evidence->worktrees, g_strdup(path));
    }
}

/* Returns: (nullable): what tells this version of the guest's @path from any later one. */
static char *stamp_of(const CordonListing *listing, const char *path)
{
    const CordonListed *listed = g_hash_table_lookup(listing->paths, path);

    if (listed == NULL || listed->changed == 0)
        return NULL;

    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %s",
                                            listed->changed, listed->size, path);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static GHashTable *read_stamps(int file)
{
    g_autoptr(GBytes) text =
        lseek(file, 0, SEEK_SET) == 0 ? cordon_read_all(file, STAMPS_SIZE_MAX) : NULL;
    g_autofree char **lines = g_strsplit(
        text != NULL && g_bytes_get_size(text) > 0 ? g_bytes_get_data(text, NULL) : "", "\n", -1);
    GHashTable *stamps = cordon_change_path_table(NULL);

    for (char **line = lines; *line != NULL; line++)
        g_hash_table_add(stamps, *line);
    return stamps;
}

static gboolean write_stamps(int file, const CordonListing *listing, const GArray *wanted,
                             const CordonChanges *changes, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < wanted->len; i++) {
        const CordonWanted *one = &g_array_index(wanted, CordonWanted, i);
        g_autofree char *stamp = stamp_of(listing, one->path);

        if (stamp != NULL && !one->is_spare && cordon_changes_find(changes, one->path) == NULL)
            g_string_append_printf(text, "%s\n", stamp);
    }
    return (ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
            cordon_write_all(file, text->str, text->len)) ||
           cordon_fail_errno(error, "cannot note which of the guest's files were seen");
}

gboolean cordon_settled_receive(const CordonEvidence *evidence, int stream, const GArray *wanted,
                                CordonChanges *changes, GError **error)
{
    int file = evidence->collection->stamps;
    g_autoptr(GHashTable) seen = read_stamps(file);
    g_autoptr(GArray) unseen = g_array_new(FALSE, FALSE, sizeof(CordonWanted));

    for (guint i = 0; i < wanted->len; i++) {
        const CordonWanted *one = &g_array_index(wanted, CordonWanted, i);
        g_autofree char *stamp = stamp_of(evidence->listing, one->path);

        if (!one->is_spare && (stamp == NULL || !g_hash_table_contains(seen, stamp)))
            g_array_append_vals(unseen, one, 1);
    }
    return cordon_receive_files(evidence, stream, unseen, changes, NULL, error) &&
           write_stamps(file, evidence->listing, wanted, changes, error);
}
