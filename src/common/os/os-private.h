/* What the files of this room share. */
#pragma once

#include "os/os.h"

/* cordon_os_open_beneath() a name at a time, and cordon_os_copy_range() through a buffer. */
int cordon_os_walk_beneath(int dir, const char *path, int flags, mode_t mode);
ssize_t cordon_os_copy_by_hand(int from, off_t offset, size_t size, int to);

/* Returns: @fd, filled with @bytes and at its start; or -1, with it closed. @fd may be -1. */
int cordon_os_fill(int fd, const void *bytes, size_t size);
/* close(), unless @fd is -1, keeping errno. Returns: -1. */
int cordon_os_abandon(int fd);
