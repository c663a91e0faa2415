/* Recognising the bytes of a hidden file under another name. */
#pragma once

#include "project/inventory.h"

typedef struct CordonCopies CordonCopies;

/* Lists the files that @inventory hides, those in hidden folders too. Reads none yet. */
CordonCopies *cordon_copies_new(const CordonInventory *inventory, gboolean sha256);
void cordon_copies_free(CordonCopies *copies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonCopies, cordon_copies_free)

/* Returns: (nullable): the hidden file whose bytes are the git blob @id, of @size bytes. */
const char *cordon_copies_find(CordonCopies *copies, guint64 size, const char *id);

/* Hides each file of @inventory that has the bytes of one that @source hides. */
void cordon_copies_hide(const CordonInventory *source, CordonInventory *inventory);
