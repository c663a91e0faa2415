/* Building the default image in a VM. */
#pragma once

#include "image/sources.h"
#include "image/stage.h"
#include "messages/unpack.h"

/* Leaves the image and its kernel in @stage. */
CordonUnpackReport *cordon_seed_build(const CordonStage *stage, const CordonPolicy *policy,
                                      const CordonSources *sources, GError **error);
