/* Having cordon run data/collect-git.sh in the guest, and reading what that prints. */
#pragma once

#include <glib.h>

/* A CordonGuestGit. */
gboolean cordon_guest_script_ask(const char *const *args, GBytes *input, int output, guint64 limit,
                                 gpointer data, GError **error);
