/* The trusted side of cordon-unpack: runs it, and takes only what its checked report lists. */
#pragma once

#include "base/arch.h"
#include "image/stage.h"
#include "messages/unpack.h"

/* Runs `cordon-unpack MODE ARCH` on @input, leaving disks and any kernel in @stage. */
CordonUnpackReport *cordon_image_unpack(const CordonStage *stage, const char *mode, CordonArch arch,
                                        int input, GError **error);

/* Records the registries in @report for the presets. Unless @replace, a record that exists stays.
 */
gboolean cordon_image_note_registries(const CordonUnpackReport *report, gboolean replace,
                                      GError **error);

/* Enters what was unpacked into the catalog. */
gboolean cordon_image_adopt(const CordonStage *stage, const CordonUnpackReport *report,
                            const char *name, CordonArch arch, const char *source, GError **error);
