/* The end of a disk: its folders and inodes, and then its superblock. */
#include "erofs/erofs-private.h"

#include <string.h>
#include <sys/stat.h>
#ifdef __linux__
#include <sys/sysmacros.h>
#endif
#include <unistd.h>

#include "base/error.h"

#define SUPERBLOCK_OFFSET 1024
#define MAGIC 0xE0F5E1E2
#define DIRENT_SIZE 12
#define INODE_SIZE 64
#define UUID_SIZE 16
#define NID_UNIT 32 /* an inode's number is its offset in the inode area, in this unit */

typedef struct {
    const char *name;
    Node *node;
} Dirent;

static void put(guint8 *field, gsize size, guint64 value)
{
    for (gsize i = 0; i < size; i++)
        field[i] = (guint8)(value >> (8 * i));
}

static gboolean emit_table(CordonErofs *erofs, const guint8 *bytes, gsize size, GError **error)
{
    g_checksum_update(erofs->tables, bytes, (gssize)size);
    return cordon_erofs_emit(erofs, bytes, size, error);
}

/*
 * An overlay traces a file that was written back to its disk by this. Among disks that share one
 * it cannot, and then a file's inode number changes at its first write, and its hard links part.
 */
static void put_uuid(guint8 *field, GChecksum *tables)
{
    guint8 digest[32];

    g_checksum_get_digest(tables, digest, &(gsize){ sizeof digest });
    memcpy(field, digest, UUID_SIZE);
}

static int compare_dirents(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Dirent *)a)->name, ((const Dirent *)b)->name);
}

/*
 * The kernel finds a name by binary search, "." and ".." among the rest. Sorting also keeps the
 * hash table's random order out of the disk.
 */
static GArray *sorted_dirents(Node *folder)
{
    GArray *dirents = g_array_new(FALSE, FALSE, sizeof(Dirent));
    Dirent dots[] = { { ".", folder }, { "..", folder->parent } }, dirent;
    GHashTableIter iter;

    g_array_append_vals(dirents, dots, G_N_ELEMENTS(dots));
    g_hash_table_iter_init(&iter, folder->children);
    while (g_hash_table_iter_next(&iter, (gpointer *)&dirent.name, (gpointer *)&dirent.node))
        g_array_append_val(dirents, dirent);
    g_array_sort(dirents, compare_dirents);
    return dirents;
}

static gsize attributes_size(const Node *node)
{
    return node->attributes != NULL ? node->attributes->len : 0;
}

/* Attributes take the slots after their inode. */
static void number_node(Node *node, guint64 *next)
{
    cordon_erofs_node_seal_attributes(node);
    node->nid = *next;
    *next += (1 + (attributes_size(node) + INODE_SIZE - 1) / INODE_SIZE) * (INODE_SIZE / NID_UNIT);
}

/*
 * Numbers the nodes that have a name, and counts their links: one for each entry, dots included.
 * The root comes first, because the superblock has 16 bits for its number; the slot before it
 * stays empty, as programs take inode 0 for a deleted entry.
 */
static GPtrArray *number_nodes(Node *root)
{
    GPtrArray *order = g_ptr_array_new();
    guint64 next = INODE_SIZE / NID_UNIT;

    number_node(root, &next);
    root->parent = root;
    g_ptr_array_add(order, root);
    for (guint i = 0; i < order->len; i++) {
        Node *folder = order->pdata[i];
        g_autoptr(GArray) dirents = folder->children != NULL ? sorted_dirents(folder) : NULL;

        for (guint n = 0; dirents != NULL && n < dirents->len; n++) {
            Node *node = g_array_index(dirents, Dirent, n).node;

            node->links++;
            if (node->nid != 0)
                continue;
            number_node(node, &next);
            node->parent = folder;
            g_ptr_array_add(order, node);
        }
    }
    return order;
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

            put(block + i * DIRENT_SIZE, 8, dirent[i].node->nid);
            put(block + i * DIRENT_SIZE + 8, 2, used);
            put(block + i * DIRENT_SIZE + 10, 1,
                cordon_erofs_dirent_type(dirent[i].node->stat.mode));
            memcpy(block + used, dirent[i].name, length);
            used += length;
        }
        if (!cordon_erofs_end_block(erofs, error))
            return FALSE;
        if (first == 0)
            folder->offset = erofs->position;
        if (!emit_table(erofs, block, used, error))
            return FALSE;
    }
    folder->size = erofs->position - folder->offset;
    return TRUE;
}

static gboolean write_inode(CordonErofs *erofs, const Node *node, GError **error)
{
    static const guint8 padding[INODE_SIZE];
    const gsize extra = attributes_size(node);
    const CordonErofsStat *stat = &node->stat;
    guint32 high = major(stat->device), low = minor(stat->device);
    guint32 device = (low & 0xff) | high << 8 | (low & ~0xffu) << 12;
    gboolean is_device = S_ISCHR(stat->mode) || S_ISBLK(stat->mode);
    guint8 inode[INODE_SIZE] = { 1 }; /* extended form, plain layout */

    /* One for the attributes' 12-byte header, and one for each 4 bytes after it. */
    put(inode + 2, 2, extra > 0 ? extra / 4 - 2 : 0);
    put(inode + 4, 2, stat->mode);
    put(inode + 8, 8, node->size);
    put(inode + 16, 4, is_device ? device : node->size ? node->offset / BLOCK : 0);
    put(inode + 20, 4, node->nid);
    put(inode + 24, 4, stat->uid);
    put(inode + 28, 4, stat->gid);
    put(inode + 32, 8, (guint64)stat->mtime.tv_sec);
    put(inode + 40, 4, (guint64)stat->mtime.tv_nsec);
    put(inode + 44, 4, node->links);
    return emit_table(erofs, inode, sizeof inode, error) &&
           (extra == 0 || (emit_table(erofs, node->attributes->data, extra, error) &&
                           emit_table(erofs, padding, -extra % INODE_SIZE, error)));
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
    put_uuid(super + 48, erofs->tables);
    if (pwrite(erofs->fd, super, sizeof super, SUPERBLOCK_OFFSET) != sizeof super)
        return cordon_fail_errno(error, "cannot write a disk's superblock");
    return TRUE;
}

/* The guest's root can read the raw disk, and so what was removed or replaced. */
static gboolean wipe_nameless(CordonErofs *erofs, GError **error)
{
    static const guint8 zeros[16 * BLOCK];

    for (guint i = 0; i < erofs->nodes->len; i++) {
        const Node *node = erofs->nodes->pdata[i];

        for (guint64 done = 0; node->nid == 0 && done < node->size;) {
            gssize count = pwrite(erofs->fd, zeros, MIN(sizeof zeros, node->size - done),
                                  (off_t)(node->offset + done));

            if (count <= 0)
                return cordon_fail_errno(error, "cannot write a disk");
            done += (guint64)count;
        }
    }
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
    if (!cordon_erofs_end_block(erofs, error))
        return FALSE;
    guint64 inode_area = erofs->position;

    if (!cordon_erofs_emit(erofs, (const guint8[INODE_SIZE]){ 0 }, INODE_SIZE, error))
        return FALSE;
    for (guint i = 0; i < order->len; i++) {
        if (!write_inode(erofs, order->pdata[i], error))
            return FALSE;
    }
    return cordon_erofs_end_block(erofs, error) && cordon_erofs_flush(erofs, error) &&
           wipe_nameless(erofs, error) && write_superblock(erofs, order->len, inode_area, error);
}
