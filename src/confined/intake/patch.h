/* A change set as a git patch. The text holds the guest's bytes as they are: escape it to show it.
 */
#pragma once

#include "changes/changes.h"

typedef struct CordonPatch CordonPatch;

/* With @binary, binary files are spelled out so that `git apply` can make them. */
CordonPatch *cordon_patch_new(const CordonChanges *changes, gboolean binary, GError **error);
void cordon_patch_free(CordonPatch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonPatch, cordon_patch_free)

/* Appends one file's part, headers included. */
gboolean cordon_patch_append(const CordonPatch *patch, const CordonChange *change, GString *out,
                             GError **error);

/* Sets `added`, `removed` and `binary` on every file. */
gboolean cordon_patch_count_lines(CordonChanges *changes, GError **error);
