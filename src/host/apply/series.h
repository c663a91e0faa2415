/*
 * Which journals are one undo. That of a live run has a file "live". It is taken back together with
 * the apply that follows it from the same machine, such as the answer to the closing question, and
 * with the live edits that follow that.
 */
#pragma once

#include <glib.h>

/* Makes the journal in @folder a live one of the workspace @name. */
gboolean cordon_journal_make_live(const char *folder, const char *name, GError **error);
/* The same, of the workspace that the live journal in @from is of. */
gboolean cordon_journal_copy_live(const char *from, const char *folder, GError **error);
gboolean cordon_journal_is_live(const char *folder);
gboolean cordon_journals_share_machine(const char *one, const char *other);

/* Returns: the place among @folders, oldest first, that @count undos would go back to. */
guint cordon_journals_go_back(const GPtrArray *folders, guint count);
