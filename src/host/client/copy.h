/* `cordon cp`. As with cp -R, a source is put inside a destination that is a folder. */
#pragma once

#include "changes/changes.h"
#include "client/session.h"
#include "messages/streams.h"

/* A relative path of the guest starts at its project. */

/* A file goes in whatever it is; from a folder, ignored and credential files stay behind. */
gboolean cordon_copy_in(const CordonSession *session, const char *source, const char *destination,
                        GError **error);

/* The same to the absolute path @target, unless the guest has that or @source is a credential. */
gboolean cordon_copy_in_new(const CordonSession *session, const char *source, const char *target,
                            GError **error);

/* Returns: the copy as a change set, stored in @folder and yet to be applied. */
CordonChanges *cordon_copy_out(const CordonSession *session, const char *source,
                               const char *destination, const char *folder,
                               CordonLeftBehind *left_behind, GError **error);
