/* Shows that a long wait is alive, on the listener's output (base/notice.h). */
#pragma once

#include <glib.h>

typedef struct CordonProgress CordonProgress;

/* Until it is ended, in this same thread, it stands between the thread and its listener. */
CordonProgress *cordon_progress_begin(const char *title);
void cordon_progress_end(CordonProgress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonProgress, cordon_progress_end)

/* Names what is being waited for from now on. Only the first line of @doing is shown. */
void cordon_progress_step(CordonProgress *progress, const char *doing);

/* Shows a line of a guest's output, marked and escaped. Any thread may call it. */
void cordon_progress_quote(CordonProgress *progress, const char *bytes, gsize size);
