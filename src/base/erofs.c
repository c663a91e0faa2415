/*
 * The disk is written in one pass: block 0 for the superblock, then each file's bytes from a
 * block boundary as they arrive, then folders, then inodes. Only names and attributes are held in
 * memory. Every inode has the extended form and the plain layout, so the guest needs no
 * decompressor and the host can read a file back knowing only its offset.
 *
 * The format is described in Linux's Documentation/filesystems/erofs.rst.
 */
#include "base/erofs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"

#define BLOCK CORDON_EROFS_BLOCK
#define BUFFER_SIZE (256 * 1024)
#define MAX_NAME 255
#define MAX_PATH 8192
/* One path can imply thousands of folders, and each costs memory and a block of the disk. */
#define MAX_FOLDERS 500000

#define SUPERBLOCK_OFFSET 1024
#define MAGIC 0xE0F5E1E2
#define DIRENT_SIZE 12
#define INODE_SIZE 64
#define NID_UNIT 32 /* an inode's number is its offset in the inode area, in this unit */

typedef struct {
    CordonErofsStat stat;
    guint64 offset, size;
    GHashTable *children; /* folders only: name -> Node */
    guint64 nid, parent_nid;
    guint32 links;
    gboolean opaque;
} Node;

typedef struct {
    const char *name;
    guint64 nid;
    guint32 mode;
} Dirent;

struct CordonErofs {
    int fd;
    guint64 position;
    guint8 *buffer; /* the last @buffered bytes before @position */
    gsize buffered;
    GPtrArray *nodes; /* owns every node, named or not */
    GStringChunk *names;
    Node *root, *last;
    guint folders;
};

static const guint8 zeros[BLOCK];

static void node_free(gpointer data)
{
    Node *node = data;

    g_clear_pointer(&node->children, g_hash_table_unref);
    g_free(node);
}

static Node *node_new(CordonErofs *erofs, guint32 mode)
{
    Node *node = g_new0(Node, 1);

    node->stat.mode = mode;
    if (S_ISDIR(mode))
        node->children = g_hash_table_new(cordon_hash_string, g_str_equal);
    erofs->folders += S_ISDIR(mode);
    g_ptr_array_add(erofs->nodes, node);
    return node;
}

CordonErofs *cordon_erofs_new(int fd)
{
    CordonErofs *erofs = g_new0(CordonErofs, 1);

    erofs->fd = fd;
    erofs->buffer = g_malloc0(BUFFER_SIZE);
    erofs->position = erofs->buffered = BLOCK;
    erofs->nodes = g_ptr_array_new_with_free_func(node_free);
    erofs->names = g_string_chunk_new(BLOCK);
    erofs->root = node_new(erofs, S_IFDIR | 0755);
    return erofs;
}

void cordon_erofs_free(CordonErofs *erofs)
{
    g_string_chunk_free(erofs->names);
    g_ptr_array_unref(erofs->nodes);
    g_free(erofs->buffer);
    g_free(erofs);
}

static gboolean flush(CordonErofs *erofs, GError **error)
{
    gsize size = erofs->buffered;

    erofs->buffered = 0;
    return cordon_write_all(erofs->fd, erofs->buffer, size) ||
           cordon_fail_errno(error, "cannot write a disk");
}

static gboolean advance(CordonErofs *erofs, gsize size, GError **error)
{
    erofs->buffered += size;
    erofs->position += size;
    return erofs->buffered < BUFFER_SIZE || flush(erofs, error);
}

static gboolean emit(CordonErofs *erofs, const guint8 *bytes, gsize size, GError **error)
{
    while (size > 0) {
        gsize count = MIN(size, BUFFER_SIZE - erofs->buffered);

        memcpy(erofs->buffer + erofs->buffered, bytes, count);
        if (!advance(erofs, count, error))
            return FALSE;
        bytes += count;
        size -= count;
    }
    return TRUE;
}

static gboolean end_block(CordonErofs *erofs, GError **error)
{
    return emit(erofs, zeros, (BLOCK - erofs->position % BLOCK) % BLOCK, error);
}

/* Returns: the names along @path; none for the root. */
static GStrv split_path(const char *path, GError **error)
{
    if (strlen(path) > MAX_PATH) {
        cordon_fail(error, "a path is longer than %d bytes", MAX_PATH);
        return NULL;
    }
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    gsize kept = 0;

    for (gsize i = 0; parts[i] != NULL; i++) {
        char *part = g_steal_pointer(&parts[i]);

        if (part[0] == '\0' || g_str_equal(part, "."))
            g_free(part);
        else
            parts[kept++] = part;
    }
    for (gsize i = 0; i < kept; i++) {
        if (g_str_equal(parts[i], "..") || strlen(parts[i]) > MAX_NAME) {
            cordon_fail(error, "a path holds \"..\" or a name longer than %d bytes", MAX_NAME);
            return NULL;
        }
    }
    return g_steal_pointer(&parts);
}

/* The same, for a path that is about to be made. */
static GStrv split_new_path(const CordonErofs *erofs, const char *path, GError **error)
{
    if (erofs->folders <= MAX_FOLDERS)
        return split_path(path, error);
    cordon_fail(error, "there are more than %d folders", MAX_FOLDERS);
    return NULL;
}

static Node *child(const Node *folder, const char *name)
{
    return folder && folder->children ? g_hash_table_lookup(folder->children, name) : NULL;
}

static Node *attach(CordonErofs *erofs, Node *folder, const char *name, Node *node)
{
    g_hash_table_insert(folder->children, g_string_chunk_insert(erofs->names, name), node);
    return node;
}

static Node *descend(CordonErofs *erofs, GStrv parts, guint count)
{
    Node *node = erofs->root;

    for (guint i = 0; i < count; i++)
        node = child(node, parts[i]);
    return node;
}

static Node *make_folders(CordonErofs *erofs, GStrv parts, guint count)
{
    Node *folder = erofs->root;

    for (guint i = 0; i < count; i++) {
        Node *next = child(folder, parts[i]);

        if (next == NULL || next->children == NULL)
            next = attach(erofs, folder, parts[i], node_new(erofs, S_IFDIR | 0755));
        folder = next;
    }
    return folder;
}

static Node *find(CordonErofs *erofs, const char *path)
{
    g_auto(GStrv) parts = split_path(path, NULL);

    return parts ? descend(erofs, parts, g_strv_length(parts)) : NULL;
}

static gboolean place(CordonErofs *erofs, GStrv parts, Node *node, GError **error)
{
    guint count = g_strv_length(parts);

    if (count == 0)
        return cordon_fail(error, "the root of a disk must be a folder");
    attach(erofs, make_folders(erofs, parts, count - 1), parts[count - 1], node);
    return TRUE;
}

static guint8 dirent_type(guint32 mode)
{
    static const guint32 types[] = {
        S_IFREG, S_IFDIR, S_IFCHR, S_IFBLK, S_IFIFO, S_IFSOCK, S_IFLNK
    };

    for (gsize i = 0; i < G_N_ELEMENTS(types); i++) {
        if ((mode & S_IFMT) == types[i])
            return (guint8)(i + 1);
    }
    return 0;
}

gboolean cordon_erofs_add(CordonErofs *erofs, const char *path, const CordonErofsStat *stat,
                          GError **error)
{
    g_auto(GStrv) parts = split_new_path(erofs, path, error);

    erofs->last = NULL;
    if (parts == NULL || !end_block(erofs, error))
        return FALSE;
    if (dirent_type(stat->mode) == 0)
        return cordon_fail(error, "mode %o is no kind of file", stat->mode);
    if (S_ISDIR(stat->mode)) {
        make_folders(erofs, parts, g_strv_length(parts))->stat = *stat;
        return TRUE;
    }
    Node *node = node_new(erofs, stat->mode);

    node->stat = *stat;
    node->offset = erofs->position;
    if (S_ISREG(stat->mode) || S_ISLNK(stat->mode))
        erofs->last = node;
    return place(erofs, parts, node, error);
}

gboolean cordon_erofs_write(CordonErofs *erofs, const void *bytes, gsize size, GError **error)
{
    if (erofs->last == NULL)
        return size == 0 || cordon_fail(error, "only files and links have contents");
    erofs->last->size += size;
    return emit(erofs, bytes, size, error);
}

gboolean cordon_erofs_copy(CordonErofs *erofs, int fd, guint64 limit, GError **error)
{
    if (erofs->last == NULL)
        return limit == 0 || cordon_fail(error, "only files and links have contents");
    while (limit > 0) {
        gsize room = MIN(limit, BUFFER_SIZE - erofs->buffered);
        gssize count = read(fd, erofs->buffer + erofs->buffered, room);

        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return count == 0 || cordon_fail_errno(error, "cannot read");
        erofs->last->size += (gsize)count;
        limit -= (gsize)count;
        if (!advance(erofs, (gsize)count, error))
            return FALSE;
    }
    return TRUE;
}

guint64 cordon_erofs_tell(const CordonErofs *erofs)
{
    return erofs->position;
}

gboolean cordon_erofs_link(CordonErofs *erofs, const char *path, const char *target, GError **error)
{
    Node *node = find(erofs, target);

    if (node == NULL || node->children != NULL)
        return cordon_fail(error, "a hard link names a folder or a missing file");
    g_auto(GStrv) parts = split_new_path(erofs, path, error);

    return parts != NULL && place(erofs, parts, node, error);
}

gboolean cordon_erofs_set_opaque(CordonErofs *erofs, const char *path, GError **error)
{
    g_auto(GStrv) parts = split_new_path(erofs, path, error);

    if (parts == NULL)
        return FALSE;
    make_folders(erofs, parts, g_strv_length(parts))->opaque = TRUE;
    return TRUE;
}

void cordon_erofs_remove(CordonErofs *erofs, const char *path)
{
    g_auto(GStrv) parts = split_path(path, NULL);
    guint count = parts ? g_strv_length(parts) : 0;
    Node *folder = count > 0 ? descend(erofs, parts, count - 1) : NULL;

    if (folder != NULL && folder->children != NULL)
        g_hash_table_remove(folder->children, parts[count - 1]);
}

void cordon_erofs_clear(CordonErofs *erofs, const char *path)
{
    Node *folder = find(erofs, path);

    if (folder != NULL && folder->children != NULL)
        g_hash_table_remove_all(folder->children);
}

guint32 cordon_erofs_mode(CordonErofs *erofs, const char *path)
{
    const Node *node = find(erofs, path);

    return node ? node->stat.mode : 0;
}

static void put(guint8 *field, gsize size, guint64 value)
{
    for (gsize i = 0; i < size; i++)
        field[i] = (guint8)(value >> (8 * i));
}

/*
 * Numbers the nodes that have a name, and counts their links. The root comes first, because the
 * superblock has 16 bits for its number; the slot before it stays empty, as programs take inode 0
 * for a deleted entry. An opaque folder's attribute takes the slot after its inode.
 */
static GPtrArray *number_nodes(Node *root)
{
    const guint slot = INODE_SIZE / NID_UNIT;
    GPtrArray *order = g_ptr_array_new();
    guint64 next = root->opaque ? 3 * slot : 2 * slot;

    root->nid = root->parent_nid = slot;
    root->links = 1;
    g_ptr_array_add(order, root);
    for (guint i = 0; i < order->len; i++) {
        Node *folder = order->pdata[i], *node;
        GHashTableIter iter;

        if (folder->children == NULL)
            continue;
        folder->links++;
        g_hash_table_iter_init(&iter, folder->children);
        while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&node)) {
            folder->links += node->children != NULL;
            if (node->links++ > 0)
                continue;
            node->nid = next;
            node->parent_nid = folder->nid;
            next += node->opaque ? 2 * slot : slot;
            g_ptr_array_add(order, node);
        }
    }
    return order;
}

static int compare_dirents(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Dirent *)a)->name, ((const Dirent *)b)->name);
}

/* The kernel finds a name by binary search, "." and ".." among the rest. */
static GArray *sorted_dirents(const Node *folder)
{
    GArray *dirents = g_array_new(FALSE, FALSE, sizeof(Dirent));
    Dirent dots[] = { { ".", folder->nid, S_IFDIR }, { "..", folder->parent_nid, S_IFDIR } };
    GHashTableIter iter;
    char *name;
    Node *node;

    g_array_append_vals(dirents, dots, G_N_ELEMENTS(dots));
    g_hash_table_iter_init(&iter, folder->children);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&node))
        g_array_append_vals(dirents, &(Dirent){ name, node->nid, node->stat.mode }, 1);
    g_array_sort(dirents, compare_dirents);
    return dirents;
}

/* Each block of a folder holds as many entries as fit, and then their names. */
static gboolean write_folder(CordonErofs *erofs, Node *folder, GError **error)
{
    g_autoptr(GArray) dirents = sorted_dirents(folder);

    for (gsize first = 0, count; first < dirents->len; first += count) {
        const Dirent *dirent = &g_array_index(dirents, Dirent, first);
        guint8 block[BLOCK] = { 0 };
        gsize used = 0;

        for (count = 0; first + count < dirents->len; count++) {
            used += DIRENT_SIZE + strlen(dirent[count].name);
            if (used > BLOCK)
                break;
        }
        used = count * DIRENT_SIZE;
        for (gsize i = 0; i < count; i++) {
            gsize length = strlen(dirent[i].name);

            put(block + i * DIRENT_SIZE, 8, dirent[i].nid);
            put(block + i * DIRENT_SIZE + 8, 2, used);
            put(block + i * DIRENT_SIZE + 10, 1, dirent_type(dirent[i].mode));
            memcpy(block + used, dirent[i].name, length);
            used += length;
        }
        if (!end_block(erofs, error))
            return FALSE;
        if (first == 0)
            folder->offset = erofs->position;
        if (!emit(erofs, block, used, error))
            return FALSE;
    }
    folder->size = erofs->position - folder->offset;
    return TRUE;
}

static gboolean write_inode(CordonErofs *erofs, const Node *node, GError **error)
{
    /* A 12-byte header, then trusted.overlay.opaque=y: name length, prefix 4, value length. */
    static const guint8 opaque[INODE_SIZE] = "\0\0\0\0\0\0\0\0\0\0\0\0\16\4\1\0overlay.opaquey";
    const guint opaque_count = 6; /* one for the header, and one for each 4 bytes after it */
    const CordonErofsStat *stat = &node->stat;
    guint32 high = major(stat->device), low = minor(stat->device);
    guint32 device = (low & 0xff) | high << 8 | (low & ~0xffu) << 12;
    gboolean is_device = S_ISCHR(stat->mode) || S_ISBLK(stat->mode);
    guint8 inode[INODE_SIZE] = { 1 }; /* extended form, plain layout */

    put(inode + 2, 2, node->opaque ? opaque_count : 0);
    put(inode + 4, 2, stat->mode);
    put(inode + 8, 8, node->size);
    put(inode + 16, 4, is_device ? device : node->size ? node->offset / BLOCK : 0);
    put(inode + 20, 4, node->nid);
    put(inode + 24, 4, stat->uid);
    put(inode + 28, 4, stat->gid);
    put(inode + 32, 8, (guint64)stat->mtime.tv_sec);
    put(inode + 40, 4, (guint64)stat->mtime.tv_nsec);
    put(inode + 44, 4, node->links);
    return emit(erofs, inode, sizeof inode, error) &&
           (!node->opaque || emit(erofs, opaque, sizeof opaque, error));
}

static gboolean write_superblock(CordonErofs *erofs, guint inodes, guint64 inode_area,
                                 GError **error)
{
    guint8 super[128] = { 0 };

    put(super, 4, MAGIC);
    put(super + 12, 1, g_bit_storage(BLOCK - 1));
    put(super + 14, 2, erofs->root->nid);
    put(super + 16, 8, inodes);
    put(super + 36, 4, erofs->position / BLOCK);
    put(super + 40, 4, inode_area / BLOCK);
    if (pwrite(erofs->fd, super, sizeof super, SUPERBLOCK_OFFSET) != sizeof super)
        return cordon_fail_errno(error, "cannot write a disk's superblock");
    return TRUE;
}

gboolean cordon_erofs_finish(CordonErofs *erofs, GError **error)
{
    g_autoptr(GPtrArray) order = number_nodes(erofs->root);

    for (guint i = 0; i < order->len; i++) {
        Node *node = order->pdata[i];

        if (node->children != NULL && !write_folder(erofs, node, error))
            return FALSE;
    }
    if (!end_block(erofs, error))
        return FALSE;
    guint64 inode_area = erofs->position;

    if (!emit(erofs, zeros, INODE_SIZE, error))
        return FALSE;
    for (guint i = 0; i < order->len; i++) {
        if (!write_inode(erofs, order->pdata[i], error))
            return FALSE;
    }
    return end_block(erofs, error) && flush(erofs, error) &&
           write_superblock(erofs, order->len, inode_area, error);
}
