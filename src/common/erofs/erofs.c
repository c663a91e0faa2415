/*
 * The disk is written in one pass: block 0 for the superblock, then each file's bytes from a
 * block boundary as they arrive, then folders, then inodes. Only names and attributes are held in
 * memory. Every inode has the extended form and the plain layout, so the guest needs no
 * decompressor and the host can read a file back knowing only its offset.
 *
 * The format is described in Linux's Documentation/filesystems/erofs.rst.
 */
#include "erofs/erofs-private.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"

#define BUFFER_SIZE (256 * 1024)
#define MAX_NAME 255
#define MAX_PATH 8192
/* One path can imply thousands of folders, and each costs memory and a block of the disk. */
#define MAX_FOLDERS 500000

static const guint8 zeros[BLOCK];

guint8 cordon_erofs_dirent_type(guint32 mode)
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

static void node_free(gpointer data)
{
    Node *node = data;

    g_clear_pointer(&node->children, g_hash_table_unref);
    g_clear_pointer(&node->attributes, g_byte_array_unref);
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
    erofs->tables = g_checksum_new(G_CHECKSUM_SHA256);
    erofs->root = node_new(erofs, S_IFDIR | 0755);
    return erofs;
}

void cordon_erofs_free(CordonErofs *erofs)
{
    g_string_chunk_free(erofs->names);
    g_ptr_array_unref(erofs->nodes);
    g_checksum_free(erofs->tables);
    g_free(erofs->buffer);
    g_free(erofs);
}

gboolean cordon_erofs_flush(CordonErofs *erofs, GError **error)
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
    return erofs->buffered < BUFFER_SIZE || cordon_erofs_flush(erofs, error);
}

gboolean cordon_erofs_emit(CordonErofs *erofs, const guint8 *bytes, gsize size, GError **error)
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

gboolean cordon_erofs_end_block(CordonErofs *erofs, GError **error)
{
    return cordon_erofs_emit(erofs, zeros, (BLOCK - erofs->position % BLOCK) % BLOCK, error);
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

gboolean cordon_erofs_add(CordonErofs *erofs, const char *path, const CordonErofsStat *stat,
                          GError **error)
{
    g_auto(GStrv) parts = split_new_path(erofs, path, error);

    erofs->last = NULL;
    if (parts == NULL || !cordon_erofs_end_block(erofs, error))
        return FALSE;
    if (cordon_erofs_dirent_type(stat->mode) == 0)
        return cordon_fail(error, "mode %o is no kind of file", stat->mode);
    if (S_ISDIR(stat->mode)) {
        Node *folder = make_folders(erofs, parts, g_strv_length(parts));

        folder->stat = *stat;
        g_clear_pointer(&folder->attributes, g_byte_array_unref);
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
    return cordon_erofs_emit(erofs, bytes, size, error);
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

void cordon_erofs_add_attribute(CordonErofs *erofs, const char *path, const char *name,
                                const void *value, gsize size)
{
    Node *node = find(erofs, path);

    if (node != NULL)
        cordon_erofs_node_add_attribute(erofs, node, name, value, size);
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
