/* The trusted side of cordon-unpack: runs it, and takes only what its checked report lists. */
#pragma once

#include "image/stage.h"
#include "messages/unpack.h"

/* Runs `cordon-unpack MODE` on @input, leaving disks and any kernel in @stage. */
CordonUnpackReport *cordon_image_unpack(const CordonStage *stage, const char *mode, int input,
                                        GError **error);

/* Enters what was unpacked into the catalog. */
gboolean cordon_image_adopt(const CordonStage *stage, const CordonUnpackReport *report,
                            const char *name, const char *source, GError **error);
