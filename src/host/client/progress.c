/*
 * A terminal gets one line that is redrawn, and wiped before anything else is written. A log gets
 * a plain line whenever it has been silent for a while.
 */
#include "client/progress.h"

#include "base/file.h"
#include "base/mutex.h"
#include "base/notice.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

#define FRAME (G_TIME_SPAN_SECOND / 4)
#define SILENCE (30 * G_TIME_SPAN_SECOND)
#define WIPE "\r\033[K"
/* A line that wrapped could not be redrawn, so on a narrow terminal it is cut. */
#define UNWRAPPED(text) "\033[?7l" text "\033[?7h"

struct CordonProgress {
    const CordonListener *outer;
    CordonListener listener;
    char *title;
    gboolean redraws;
    gint64 began;
    GThread *clock;

    GMutex lock; /* over the rest, and the output */
    GCond ending;
    char *doing;
    gint64 last_line;
    gboolean drawn, ended;
};

static void put(const CordonProgress *progress, const char *text)
{
    if (progress->listener.output >= 0)
        cordon_write_all(progress->listener.output, text, strlen(text));
}

static void make_way(CordonProgress *progress)
{
    if (progress->drawn)
        put(progress, WIPE);
    progress->drawn = FALSE;
    progress->last_line = g_get_monotonic_time();
}

static void tick(CordonProgress *progress)
{
    gint64 now = g_get_monotonic_time(), spent = now - progress->began;
    int minutes = (int)(spent / G_TIME_SPAN_MINUTE);
    int seconds = (int)(spent / G_TIME_SPAN_SECOND % 60);
    g_autofree char *line = NULL;

    if (progress->redraws) {
        line = g_strdup_printf(WIPE UNWRAPPED("  %c %d:%02d %s: %s"), "-\\|/"[spent / FRAME % 4],
                               minutes, seconds, progress -> title, progress -> doing);
        progress->drawn = TRUE;
    } else if (now - progress->last_line >= SILENCE) {
        line = g_strdup_printf("  %d:%02d %s: %s\n", minutes, seconds, progress->title,
                               progress->doing);
        progress->last_line = now;
    }
    if (line != NULL)
        put(progress, line);
}

static gpointer keep_time(gpointer data)
{
    CordonProgress *progress = data;
    CORDON_HOLD(&progress->lock);

    while (!progress->ended) {
        if (!g_cond_wait_until(&progress->ending, &progress->lock, g_get_monotonic_time() + FRAME))
            tick(progress);
    }
    make_way(progress);
    return NULL;
}

static void pass_on(CordonNoticeKind kind, const char *text, gpointer data)
{
    CordonProgress *progress = data;
    CORDON_HOLD(&progress->lock);

    make_way(progress);
    if (progress->outer != NULL)
        progress->outer->hear(kind, text, progress->outer->data);
}

CordonProgress *cordon_progress_begin(const char *title)
{
    CordonProgress *progress = g_new0(CordonProgress, 1);
    int output = cordon_listener_output();

    progress->outer = cordon_listener();
    progress->listener = (CordonListener){ .hear = pass_on, .data = progress, .output = output };
    progress->title = cordon_text_escape(title);
    progress->doing = g_strdup("starting");
    progress->redraws = isatty(output) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    progress->began = progress->last_line = g_get_monotonic_time();
    g_mutex_init(&progress->lock);
    g_cond_init(&progress->ending);
    cordon_listen(&progress->listener);
    progress->clock = g_thread_new("progress", keep_time, progress);
    return progress;
}

void cordon_progress_end(CordonProgress *progress)
{
    g_mutex_lock(&progress->lock);
    progress->ended = TRUE;
    g_cond_signal(&progress->ending);
    g_mutex_unlock(&progress->lock);
    g_thread_join(progress->clock);
    cordon_listen(progress->outer);
    g_cond_clear(&progress->ending);
    g_mutex_clear(&progress->lock);
    g_free(progress->title);
    g_free(progress->doing);
    g_free(progress);
}

void cordon_progress_step(CordonProgress *progress, const char *doing)
{
    g_autofree char *line = g_strndup(doing, strcspn(doing, "\n"));

    cordon_tell("%s: %s", progress->title, line);

    CORDON_HOLD(&progress->lock);
    g_free(progress->doing);
    progress->doing = cordon_text_escape(line);
}

void cordon_progress_quote(CordonProgress *progress, const char *bytes, gsize size)
{
    g_autoptr(GString) shown = g_string_new("  | ");
    CORDON_HOLD(&progress->lock);

    cordon_text_append_escaped(shown, bytes, size, "\t");
    g_string_append_c(shown, '\n');
    make_way(progress);
    put(progress, shown->str);
}
