#include "cli/show.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "print/print.h"
#include "review/commits.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BOLD "1"
#define RED "31"
#define GREEN "32"
#define YELLOW "1;33"
#define CYAN "36"
#define HELD_BINARY_SHOWN_MAX 16384

CordonScreen cordon_screen_new(int fd)
{
    return (CordonScreen){ fd, cordon_print_in_color(fd), g_string_new(NULL) };
}

void cordon_screen_clear(CordonScreen *screen)
{
    g_string_free(screen->text, TRUE);
}

static gboolean overflows(const CordonScreen *screen)
{
    struct winsize size;
    gsize rows = 2, column = 0;

    if (ioctl(screen->fd, TIOCGWINSZ, &size) != 0 || size.ws_row == 0)
        return FALSE;
    for (const char *c = screen->text->str; *c != '\0' && rows <= size.ws_row; c++) {
        if (*c == '\n' || ++column > size.ws_col) {
            rows++;
            column = 0;
        }
    }
    return rows > size.ws_row;
}

static gboolean page(const CordonScreen *screen)
{
    const char *pager = g_getenv("PAGER");
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "LESS", "FRX", FALSE);
    g_auto(GStrv) argv = NULL;
    cordon_autofd int input = cordon_memory_file(screen->text->str, screen->text->len);

    if (input < 0 || !g_shell_parse_argv(pager != NULL ? pager : "less -R", NULL, &argv, NULL))
        return FALSE;

    GPid pid = cordon_spawn(&(CordonSpawn){ .argv = (const char *const *)argv,
                                            .env = (const char *const *)env,
                                            .fds = (int[]){ input, screen->fd, STDERR_FILENO },
                                            .n_fds = 3 },
                            NULL);
    if (pid < 0)
        return FALSE;

    /* Ctrl-C belongs to the pager while it runs. */
    void (*handler)(int) = signal(SIGINT, SIG_IGN);
    cordon_wait(pid);
    signal(SIGINT, handler);
    return TRUE;
}

void cordon_screen_flush(CordonScreen *screen)
{
    if (!overflows(screen) || !page(screen))
        cordon_write_all(screen->fd, screen->text->str, screen->text->len);
    g_string_truncate(screen->text, 0);
}

static void put_bytes(CordonScreen *screen, const char *color, const char *bytes, gsize size)
{
    gboolean colored = screen->color && color != NULL;

    if (colored)
        g_string_append_printf(screen->text, "\033[%sm", color);
    cordon_text_append_escaped(screen->text, bytes, size, "\t");
    g_string_append(screen->text, colored ? "\033[m\n" : "\n");
}

static void G_GNUC_PRINTF(3, 4)
    put(CordonScreen *screen, const char *color, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    put_bytes(screen, color, line, strlen(line));
}

static void put_patch(CordonScreen *screen, const char *text, gsize size)
{
    gboolean in_hunk = FALSE;

    for (gsize at = 0; at < size;) {
        const char *line = text + at, *end = memchr(line, '\n', size - at);
        gsize length = end != NULL ? (gsize)(end - line) : size - at;

        in_hunk = *line == '@' || (in_hunk && strchr(" +-\\", *line) != NULL);
        put_bytes(screen,
                  *line == ' '   ? NULL
                  : !in_hunk     ? BOLD
                  : *line == '+' ? GREEN
                  : *line == '-' ? RED
                                 : CYAN,
                  line, length);
        at += length + 1;
    }
}

void cordon_show_text(CordonScreen *screen, GBytes *text)
{
    put_patch(screen, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
}

GPtrArray *cordon_show_order(const CordonChanges *changes)
{
    GPtrArray *order = g_ptr_array_new();

    for (int held = 1; held >= 0; held--) {
        for (guint i = 0; i < changes->files->len; i++) {
            CordonChange *change = changes->files->pdata[i];
            if (!change->applied && (change->held != NULL) == held)
                g_ptr_array_add(order, change);
        }
    }
    return order;
}

/* One NUL makes git call a script binary, and a shell would still run it. */
static gboolean put_binary(CordonScreen *screen, const CordonChanges *changes,
                           const CordonChange *change, GError **error)
{
    g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, CORDON_NEW, error);

    if (bytes == NULL)
        return FALSE;
    put_bytes(screen, GREEN, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return TRUE;
}

gboolean cordon_show_change(CordonScreen *screen, const CordonPatch *patch,
                            const CordonChanges *changes, const CordonChange *change,
                            GError **error)
{
    gsize size;
    const char *part = cordon_patch_part(patch, change, &size);

    if (change->held != NULL)
        put(screen, YELLOW, "held: %s %s", change->path, change->held);
    else if (change->note != NULL)
        put(screen, CYAN, "note: %s %s", change->path, change->note);
    if (change->mode[CORDON_NEW] == CORDON_MODE_FOLDER)
        put(screen, BOLD, "new empty folder %s", change->path);
    put_patch(screen, part, size);
    return change->held == NULL || !change->binary ||
           change->size[CORDON_NEW] > HELD_BINARY_SHOWN_MAX ||
           put_binary(screen, changes, change, error);
}

gboolean cordon_show_commits(CordonScreen *screen, const CordonChanges *changes, const char *path,
                             GError **error)
{
    g_autoptr(GBytes) text = cordon_review_show_commits(changes, path, error);

    if (text == NULL)
        return FALSE;
    if (path != NULL)
        put(screen, YELLOW, "held in the commits: %s %s", path,
            (char *)g_hash_table_lookup(changes->held_in_commits, path));
    put_patch(screen, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    return TRUE;
}

gboolean cordon_show_branches(CordonScreen *screen, const CordonChanges *changes, GError **error)
{
    g_auto(GStrv) lines = cordon_review_list_commits(changes, error);

    if (lines == NULL)
        return FALSE;
    for (guint i = 0; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];
        const char *home = cordon_commits_home(commits);

        for (guint n = 0; n < commits->tips->len; n++) {
            const CordonTip *tip = commits->tips->pdata[n];

            put(screen, BOLD, "%s %s at %.12s%s%s",
                cordon_ref_is_branch(tip->ref) ? "branch" : "ref", cordon_ref_shorten(tip->ref),
                tip->commit, *home != '\0' ? " in " : "", home);
        }
    }

    for (guint i = 0; lines[i] != NULL; i++)
        put(screen, NULL, "  %s", lines[i]);
    return TRUE;
}

gboolean cordon_show_only_in_commits(CordonScreen *screen, const CordonChanges *changes,
                                     GError **error)
{
    g_autoptr(GPtrArray) all = cordon_review_commit_paths(changes, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();

    if (all == NULL)
        return FALSE;
    for (guint i = 0; i < all->len; i++) {
        if (cordon_changes_find(changes, all->pdata[i]) == NULL)
            g_ptr_array_add(paths, all->pdata[i]);
    }
    if (paths->len > 0)
        put(screen, BOLD, "changed only in the commits:");
    for (guint i = 0; i < paths->len; i++)
        put(screen, NULL, "  %s", (char *)paths->pdata[i]);
    return TRUE;
}

gboolean cordon_show_all(CordonScreen *screen, const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, FALSE, error);
    g_autoptr(GPtrArray) order = cordon_show_order(changes);
    g_autoptr(GPtrArray) held = cordon_path_keys(changes->held_in_commits);
    gboolean ok = patch != NULL;

    for (guint i = 0; ok && i < order->len; i++)
        ok = cordon_show_change(screen, patch, changes, order->pdata[i], error);
    if (cordon_changes_totals(changes, TRUE).patches > 0)
        put(screen, BOLD, "commits kept as patches: see cordon diff --commits %s", changes->name);
    if (!ok || cordon_changes_totals(changes, TRUE).tips == 0)
        return ok;
    ok = cordon_show_branches(screen, changes, error);
    for (guint i = 0; ok && i < held->len; i++)
        ok = cordon_show_commits(screen, changes, held->pdata[i], error);
    return ok;
}

void cordon_show_stat(CordonScreen *screen, const CordonChanges *changes)
{
    g_autoptr(GPtrArray) order = cordon_show_order(changes);
    g_autofree char *summary = cordon_changes_describe(changes, TRUE);
    int width = 0;

    for (guint i = 0; i < order->len; i++)
        width = MAX(width, (int)MIN(strlen(((CordonChange *)order->pdata[i])->path), 50));
    for (guint i = 0; i < order->len; i++) {
        const CordonChange *change = order->pdata[i];
        g_autofree char *lines =
            change->mode[CORDON_NEW] == CORDON_MODE_FOLDER ? g_strdup("empty folder")
            : change->binary                               ? g_strdup("binary")
                             : g_strdup_printf("+%u -%u", change->added, change->removed);
        const char *why = change->held != NULL ? change->held : change->note;
        g_autofree char *remark =
            why == NULL ? g_strdup("")
                        : g_strdup_printf("%*s  %s: %s", MAX(0, 10 - (int)strlen(lines)), "",
                                          change->held ? "held" : "note", why);

        put(screen, change->held != NULL ? YELLOW : NULL, " %c %-*s | %s%s",
            g_ascii_toupper(*cordon_change_status(change)), width, change->path, lines, remark);
    }
    put(screen, NULL, " %s", summary);
}

void cordon_show_held(CordonScreen *screen, const CordonChanges *changes, guint limit)
{
    g_autoptr(GPtrArray) in_commits = cordon_path_keys(changes->held_in_commits);
    CordonTotals totals = cordon_changes_totals(changes, TRUE);
    guint shown = 0;

    for (guint i = 0; i < changes->files->len && shown < limit; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (change->held != NULL && !change->applied) {
            put(screen, YELLOW, "  held  %s   %s", change->path, change->held);
            shown++;
        }
    }
    for (guint i = 0; totals.tips > 0 && i < in_commits->len && shown < limit; i++) {
        const char *path = in_commits->pdata[i];
        const CordonChange *change = cordon_changes_find(changes, path);

        if (change == NULL || change->held == NULL) {
            put(screen, YELLOW, "  held  %s   %s (in a commit)", path,
                (char *)g_hash_table_lookup(changes->held_in_commits, path));
            shown++;
        }
    }
    if (totals.held > shown)
        put(screen, YELLOW, "  and %u more", totals.held - shown);
}
