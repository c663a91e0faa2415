/* A part's file is named by its content, so an undo need only put the earlier manifest back. */
#include "changes/parts.h"

#include "base/file.h"

#include <sys/stat.h>

#define TEXT_MAX (8 << 20)

gboolean cordon_part_is_possible(const CordonChange *change)
{
    return S_ISREG(change->mode[CORDON_OLD]) && S_ISREG(change->mode[CORDON_NEW]) &&
           !change->binary && !change->applied && change->added + change->removed > 0 &&
           MAX(change->size[CORDON_OLD], change->size[CORDON_NEW]) <= TEXT_MAX;
}

gboolean cordon_part_take(const CordonChanges *changes, CordonChange *change, GBytes *bytes,
                          guint added, guint removed, GError **error)
{
    g_assert(change->part[CORDON_NEW] == NULL);
    change->rest =
        (CordonRest){ change->mode[CORDON_NEW], change->size[CORDON_NEW], added, removed };
    change->part[CORDON_NEW] = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    change->mode[CORDON_NEW] = change->mode[CORDON_OLD];
    change->size[CORDON_NEW] = g_bytes_get_size(bytes);

    g_autofree char *file = cordon_changes_side_file(changes, change, CORDON_NEW);
    g_autofree char *folder = g_path_get_dirname(file);
    if (cordon_make_dir(folder, error) &&
        cordon_write_file(file, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error))
        return TRUE;
    cordon_part_drop(change);
    return FALSE;
}

void cordon_part_drop(CordonChange *change)
{
    if (change->part[CORDON_NEW] == NULL)
        return;
    g_clear_pointer(&change->part[CORDON_NEW], g_free);
    change->mode[CORDON_NEW] = change->rest.mode;
    change->size[CORDON_NEW] = change->rest.size;
}

void cordon_parts_settle(CordonChanges *changes)
{
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        if (change->part[CORDON_NEW] != NULL && change->applied) {
            g_free(change->part[CORDON_OLD]);
            change->part[CORDON_OLD] = g_strdup(change->part[CORDON_NEW]);
            change->size[CORDON_OLD] = change->size[CORDON_NEW];
            change->added = change->rest.added;
            change->removed = change->rest.removed;
            change->applied = FALSE;
        }
        cordon_part_drop(change);
    }
}
