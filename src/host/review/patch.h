/* A change set as a git patch. The text holds the guest's bytes as they are: escape it to show it.
 */
#pragma once

#include "changes/changes.h"

typedef struct CordonPatch CordonPatch;

/* With @binary, binary files are spelled out so that `git apply` can make them. */
CordonPatch *cordon_patch_new(const CordonChanges *changes, gboolean binary, GError **error);
void cordon_patch_free(CordonPatch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonPatch, cordon_patch_free)

/* Returns: one file's part, headers included, which lasts as long as @patch. */
const char *cordon_patch_part(const CordonPatch *patch, const CordonChange *change, gsize *size);
/* The same for a rename, in place of the parts of its two files. */
const char *cordon_patch_rename(const CordonPatch *patch, const CordonRename *rename, gsize *size);
