/* Folders for jobs of cordon-intake to write in, which a kill does not leave behind for good. */
#pragma once

#include <glib.h>

typedef struct {
    char *folder;
    int lock;
} CordonScratch;

CordonScratch *cordon_scratch_new(GError **error);
/* Deletes the folder. */
void cordon_scratch_free(CordonScratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonScratch, cordon_scratch_free)

/* Returns: a nameless file on the same disk, for what can be larger than memory; or -1. */
int cordon_scratch_file(const CordonScratch *scratch, GError **error);
