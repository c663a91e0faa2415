/* What a run that ended while it was detached leaves for `cordon attach` to show. */
#pragma once

#include "client/handover.h"

/* Writes what @baton has of it. Returns: the file, to append to; it is not shown until closed. */
int cordon_last_output_begin(const CordonWorkspace *workspace, const CordonBaton *baton,
                             GError **error);

/* Adds cordon's exit status, if the run @name has begun one. */
void cordon_last_output_end(const char *name, int status);

/* Writes it to @fd. Returns: the status that the run ended with, or -1. */
int cordon_last_output_show(const CordonWorkspace *workspace, int fd, GError **error);
