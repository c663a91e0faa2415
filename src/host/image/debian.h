/*
 * Getting parts of Debian with no help from the host's own packaging. The chain of trust runs from
 * the keys that cordon comes with, through each suite's Release and its list of packages, to each
 * package. A file is verified before cordon-unpack, which alone parses them, sees it.
 */
#pragma once

#include "image/sources.h"
#include "image/stage.h"

/* Fails unless the programs for it are installed. */
gboolean cordon_debian_can_fetch(GError **error);

/* Leaves "kernel" in @stage, and with @seed also "disk-0", the root that builds the default image.
 */
gboolean cordon_debian_fetch(const CordonStage *stage, const CordonSources *sources,
                             CordonArch arch, gboolean seed, GError **error);

/*
 * Returns: the folder of a kernel for images that have none: that of the default image, or else
 * one that is fetched alone, once, or @again.
 */
char *cordon_debian_kernel(const CordonPolicy *policy, gboolean again, GError **error);
