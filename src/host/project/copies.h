/* Recognising the bytes of a hidden or withheld file under another name. */
#pragma once

#include "project/inventory.h"

#define CORDON_COPY_MIN 8 /* less, such as "{}\n" or "1.0.0\n", is the same by chance */

typedef struct CordonCopies CordonCopies;

/* Lists the files that @inventory hides, those in hidden folders too. Reads none yet. */
CordonCopies *cordon_copies_of_hidden(const CordonInventory *inventory, gboolean sha256);
/* The same for those that it withholds as secrets. */
CordonCopies *cordon_copies_of_secrets(const CordonInventory *inventory);
void cordon_copies_free(CordonCopies *copies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonCopies, cordon_copies_free)

/* Returns: (nullable): the hidden file whose bytes are the git blob @id, of @size bytes. */
const char *cordon_copies_find(CordonCopies *copies, guint64 size, const char *id);

/* The same for the bytes of the file at @path beneath @root. */
const char *cordon_copies_find_file(CordonCopies *copies, int root, const char *path,
                                    const CordonStamp *stamp);

/* Whether @path names a template or a licence, of which private files start as copies. */
gboolean cordon_copies_are_expected(const char *path);

/* Leaves out of @inventory the copies of what @source hides, and new copies of its secrets. */
void cordon_copies_hide(const CordonInventory *source, CordonInventory *inventory);
