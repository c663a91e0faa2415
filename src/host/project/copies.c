/*
 * A hidden folder may be huge, so files are compared by size first. Only those that tie are read,
 * and then known by the id that git would give them, which serves for the history as well.
 */
#include "project/copies.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "os/os.h"
#include "project/edits.h"
#include "project/memo.h"

#define CHUNK (128 * 1024)

typedef struct {
    CordonStamp stamp;
    char path[];
} Original;

struct CordonCopies {
    int root;
    GChecksumType type;
    CordonMemo *memo;
    GHashTable *by_size; /* size -> GPtrArray of the Original that are still unread */
    GHashTable *by_id;   /* blob id -> path */
};

static void add_original(CordonCopies *copies, const char *path, const struct stat *status)
{
    gint64 size = status->st_size;

    if (!S_ISREG(status->st_mode) || size < CORDON_COPY_MIN)
        return;
    GPtrArray *peers = g_hash_table_lookup(copies->by_size, &size);
    Original *original = g_malloc(sizeof *original + strlen(path) + 1);

    original->stamp = cordon_stamp_of(status);
    g_stpcpy(original->path, path);
    if (peers == NULL)
        g_hash_table_insert(copies->by_size, g_memdup2(&size, sizeof size),
                            peers = g_ptr_array_new_with_free_func(g_free));
    g_ptr_array_add(peers, original);
}

/* Adds the file at @path, or the files in the folder there, whose folders go to @queue. */
static void visit(CordonCopies *copies, const char *path, GPtrArray *queue)
{
    cordon_autofd int fd = cordon_open_beneath(copies->root, path, CORDON_O_LINK, 0);
    const struct dirent *child;
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    add_original(copies, path, &status);
    int listed = S_ISDIR(status.st_mode) ? openat(fd, ".", O_RDONLY | O_CLOEXEC) : -1;
    DIR *dir = listed < 0 ? NULL : fdopendir(listed);

    if (dir == NULL) {
        cordon_close(&listed);
        return;
    }
    while ((child = readdir(dir)) != NULL) {
        if (g_strv_contains((const char *[]){ ".", "..", ".git", NULL }, child->d_name) ||
            fstatat(listed, child->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        g_autofree char *inner = g_build_filename(path, child->d_name, NULL);

        if (S_ISDIR(status.st_mode))
            g_ptr_array_add(queue, g_steal_pointer(&inner));
        else
            add_original(copies, inner, &status);
    }
    closedir(dir);
}

/* Empties @queue, which holds the paths of the originals. */
static CordonCopies *copies_new(const CordonInventory *inventory, GPtrArray *queue, gboolean sha256,
                                const char *memo)
{
    CordonCopies *copies = g_new0(CordonCopies, 1);

    copies->root = inventory->root;
    copies->type = sha256 ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1;
    copies->memo = cordon_memo_open(cordon_inventory_checkout(inventory, 0)->project->root, memo);
    copies->by_size = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                            (GDestroyNotify)g_ptr_array_unref);
    copies->by_id = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
    while (queue->len > 0) {
        g_autofree char *path = g_ptr_array_steal_index(queue, queue->len - 1);

        visit(copies, path, queue);
    }
    return copies;
}

CordonCopies *cordon_copies_of_hidden(const CordonInventory *inventory, gboolean sha256)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < inventory->buried->len; i++)
        g_ptr_array_add(queue, g_strdup(inventory->buried->pdata[i]));
    for (guint i = 0; i < inventory->left_out->len; i++) {
        const CordonLeftOut *out = inventory->left_out->pdata[i];

        if (out->reason == CORDON_OUT_HIDDEN && out->detail == NULL)
            g_ptr_array_add(queue, g_strdup(out->path));
    }
    return copies_new(inventory, queue, sha256, sha256 ? "sha256 blob" : "sha1 blob");
}

/* Not of folders, which hold public keys and settings beside their secrets. */
CordonCopies *cordon_copies_of_secrets(const CordonInventory *inventory)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < inventory->left_out->len; i++) {
        const CordonLeftOut *out = inventory->left_out->pdata[i];

        if (cordon_left_out_is_secret(out) && !out->folder)
            g_ptr_array_add(queue, g_strdup(out->path));
    }
    return copies_new(inventory, queue, FALSE, "sha1 blob of a secret");
}

void cordon_copies_free(CordonCopies *copies)
{
    cordon_memo_close(copies->memo);
    g_hash_table_unref(copies->by_size);
    g_hash_table_unref(copies->by_id);
    g_free(copies);
}

/* Returns: (nullable): the blob id of the file, unless it cannot be read. */
static char *identify(CordonCopies *copies, int root, const char *path, const CordonStamp *stamp)
{
    const char *known = cordon_memo_recall(copies->memo, stamp);

    if (known != NULL)
        return g_strdup(known);
    cordon_autofd int fd = cordon_open_beneath(root, path, O_RDONLY | O_NONBLOCK, 0);
    g_autofree char *header = g_strdup_printf("blob %" G_GUINT64_FORMAT, stamp->size);
    g_autofree guchar *buffer = g_malloc(MIN(stamp->size, CHUNK));
    g_autoptr(GChecksum) sum = g_checksum_new(copies->type);

    g_checksum_update(sum, (const guchar *)header, (gssize)strlen(header) + 1);
    for (guint64 left = stamp->size; left > 0;) {
        gssize count = fd < 0 ? -1 : cordon_read_full(fd, buffer, MIN(left, CHUNK));

        if (count <= 0)
            return NULL;
        g_checksum_update(sum, buffer, count);
        left -= (guint64)count;
    }
    cordon_memo_note(copies->memo, stamp, g_checksum_get_string(sum));
    return g_strdup(g_checksum_get_string(sum));
}

const char *cordon_copies_find(CordonCopies *copies, guint64 size, const char *id)
{
    GPtrArray *peers = g_hash_table_lookup(copies->by_size, &size);

    if (peers == NULL)
        return NULL;
    for (guint i = 0; i < peers->len; i++) {
        const Original *original = peers->pdata[i];
        char *own = identify(copies, copies->root, original->path, &original->stamp);

        if (own != NULL)
            g_hash_table_insert(copies->by_id, own, g_strdup(original->path));
    }
    g_ptr_array_set_size(peers, 0);
    return g_hash_table_lookup(copies->by_id, id);
}

gboolean cordon_copies_are_expected(const char *path)
{
    static GRegex *names;
    const char *slash = strrchr(path, '/');

    if (g_once_init_enter(&names))
        g_once_init_leave(
            &names, g_regex_new("^((un)?licen[cs]e|copying|notice)(-[\\w.]+|\\.(md|txt|rst))?$|"
                                "(^|[._-])(example|template)(\\.\\w+)?$|"
                                "[._-](sample|dist)$|(^|\\.)sample\\.env$",
                                G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL));
    return g_regex_match(names, slash ? slash + 1 : path, 0, NULL);
}

const char *cordon_copies_find_file(CordonCopies *copies, int root, const char *path,
                                    const CordonStamp *stamp)
{
    if (!S_ISREG(stamp->mode) || !g_hash_table_contains(copies->by_size, &stamp->size))
        return NULL;
    g_autofree char *id = identify(copies, root, path, stamp);

    return id ? cordon_copies_find(copies, stamp->size, id) : NULL;
}

static const char *find_original(CordonCopies *copies, const CordonEntry *entry)
{
    return cordon_copies_find_file(copies, entry->root, entry->path, &entry->stamp);
}

static void hide_if_copy(CordonCopies *copies, CordonInventory *inventory, CordonEntry *entry)
{
    const char *original = find_original(copies, entry);

    if (original == NULL ||
        (cordon_copies_are_expected(entry->path) && cordon_entry_is_as_committed(entry)))
        return;
    g_autofree char *detail = g_strdup_printf("a copy of %s, which is hidden", original);

    if (entry->tracked && inventory->hidden_tracked == NULL)
        inventory->hidden_tracked = g_strdup(original);
    cordon_inventory_withhold(inventory, entry, CORDON_OUT_HIDDEN, detail);
}

/* A committed file is the project's, even if a secret began as a copy of it. */
static void withhold_if_copy(CordonCopies *copies, CordonInventory *inventory, CordonEntry *entry)
{
    const char *original = entry->one_way ? NULL : find_original(copies, entry);

    if (original == NULL ||
        cordon_checkout_is_committed(entry->checkout,
                                     cordon_checkout_path(entry->checkout, entry->path)))
        return;
    g_autofree char *detail = g_strdup_printf("a copy of %s, which is withheld", original);

    cordon_inventory_withhold(inventory, entry, CORDON_OUT_CREDENTIAL, detail);
}

void cordon_copies_hide(const CordonInventory *source, CordonInventory *inventory)
{
    g_autoptr(CordonCopies) hidden = cordon_copies_of_hidden(source, FALSE);
    g_autoptr(CordonCopies) secrets = cordon_copies_of_secrets(source);

    for (guint i = 0; i < inventory->entries->len; i++) {
        hide_if_copy(hidden, inventory, inventory->entries->pdata[i]);
        withhold_if_copy(secrets, inventory, inventory->entries->pdata[i]);
    }
    cordon_inventory_sweep(inventory);
}
