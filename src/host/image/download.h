/* Fetching files of Debian's archives, through curl. */
#pragma once

#include "image/sources.h"

/*
 * Stores each of @files, which are CordonPoolFile, in @folder under its digest, and checks both
 * that and its size.
 */
gboolean cordon_download_files(const CordonSources *sources, const GArray *files,
                               const char *folder, GError **error);

/* Returns: the InRelease of @archive, unverified. It passes through @folder. */
GBytes *cordon_download_release(const CordonSources *sources, CordonDebianArchive archive,
                                const char *folder, GError **error);
