/* What erofs.c, which gathers the files, shares with tables.c. */
#pragma once

#include "erofs/erofs.h"

#define BLOCK CORDON_EROFS_BLOCK

typedef struct Node {
    CordonErofsStat stat;
    guint64 offset, size;
    GHashTable *children; /* folders only: name -> Node */
    struct Node *parent;
    guint64 nid;
    guint32 links;
    gboolean opaque;
    GByteArray *attributes; /* as on the disk, or NULL */
} Node;

struct CordonErofs {
    int fd;
    guint64 position;
    guint8 *buffer; /* the last @buffered bytes before @position */
    gsize buffered;
    GPtrArray *nodes; /* owns every node, named or not */
    GStringChunk *names;
    Node *root, *last;
    guint folders;
    gsize attributes;  /* the size of them all */
    GChecksum *tables; /* of the folders and inodes written so far */
};

gboolean cordon_erofs_emit(CordonErofs *erofs, const guint8 *bytes, gsize size, GError **error);
gboolean cordon_erofs_end_block(CordonErofs *erofs, GError **error);
gboolean cordon_erofs_flush(CordonErofs *erofs, GError **error);
void cordon_erofs_node_add_attribute(CordonErofs *erofs, Node *node, const char *name,
                                     const void *value, gsize size);
/* Makes them all that follows the inode. None can be added afterwards. */
void cordon_erofs_node_seal_attributes(Node *node);
/* Returns: 0 if @mode is no kind of file. */
guint8 cordon_erofs_dirent_type(guint32 mode);
