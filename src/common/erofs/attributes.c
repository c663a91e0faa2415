/*
 * Extended attributes follow their inode: a header, then for each the length of its name, a number
 * for the name's prefix, the size of its value, the rest of the name and the value, padded to 4.
 */
#include "erofs/erofs-private.h"

#include <string.h>

#define HEADER 12
#define ENTRY 4
#define TRUSTED 4
/* They are held in memory. One file's are about what ext4 has room for. */
#define NODE_MAX CORDON_EROFS_ATTRIBUTE_MAX
#define TOTAL_MAX ((gsize)64 * 1024 * 1024)

/* Not trusted.*, by which a disk could steer the overlay that it lies in. */
static const struct {
    const char *start, *prefix;
    guint8 index;
} kinds[] = {
    { "user.", "user.", 1 },
    { "system.posix_acl_access", "system.posix_acl_access", 2 },
    { "system.posix_acl_default", "system.posix_acl_default", 3 },
    { "security.capability", "security.", 6 },
};

static gsize entry_size(gsize name_length, gsize value_size)
{
    return (ENTRY + name_length + value_size + 3) & ~(gsize)3;
}

static void append(GByteArray *list, guint8 index, const char *name, const void *value, gsize size)
{
    const guint8 head[ENTRY] = { (guint8)strlen(name), index, (guint8)size, (guint8)(size >> 8) };

    g_byte_array_append(list, head, sizeof head);
    g_byte_array_append(list, (const guint8 *)name, head[0]);
    g_byte_array_append(list, value, (guint)size);
    g_byte_array_append(list, (const guint8[3]){ 0 }, -list->len % 4);
}

static gboolean has(const GByteArray *list, guint8 index, const char *name)
{
    for (gsize at = 0; at < list->len;) {
        const guint8 *entry = list->data + at;

        if (entry[1] == index && entry[0] == strlen(name) && !memcmp(entry + ENTRY, name, entry[0]))
            return TRUE;
        at += entry_size(entry[0], entry[2] | (gsize)entry[3] << 8);
    }
    return FALSE;
}

void cordon_erofs_node_add_attribute(CordonErofs *erofs, Node *node, const char *name,
                                     const void *value, gsize size)
{
    gsize kind = 0;

    while (kind < G_N_ELEMENTS(kinds) && !g_str_has_prefix(name, kinds[kind].start))
        kind++;
    if (kind == G_N_ELEMENTS(kinds) || strlen(name) > G_MAXUINT8 || size > NODE_MAX)
        return;
    if (node->attributes == NULL)
        node->attributes = g_byte_array_new();

    const char *rest = name + strlen(kinds[kind].prefix);
    gsize needed = entry_size(strlen(rest), size);

    if (node->attributes->len + needed > NODE_MAX || erofs->attributes + needed > TOTAL_MAX ||
        has(node->attributes, kinds[kind].index, rest))
        return;
    append(node->attributes, kinds[kind].index, rest, value, size);
    erofs->attributes += needed;
}

void cordon_erofs_node_seal_attributes(Node *node)
{
    if (node->opaque && node->attributes == NULL)
        node->attributes = g_byte_array_new();
    if (node->opaque)
        append(node->attributes, TRUSTED, "overlay.opaque", "y", 1);
    if (node->attributes != NULL && node->attributes->len == 0)
        g_clear_pointer(&node->attributes, g_byte_array_unref);
    if (node->attributes != NULL)
        g_byte_array_prepend(node->attributes, (const guint8[HEADER]){ 0 }, HEADER);
}
