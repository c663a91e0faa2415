#include "cli/show.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/viewer.h"
#include "print/print.h"
#include "review/commits.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BOLD "1"
#define RED "31"
#define GREEN "32"
#define YELLOW "1;33"
#define CYAN "36"
#define HELD_BINARY_SHOWN_MAX 16384
#define GROUP_NAMES_SHOWN 4
#define COMMITTED_FILES_SHOWN 20 /* each costs a job */
#define COMMITTED_PATCH_SHOWN_MAX 65536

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

void cordon_screen_flush(CordonScreen *screen)
{
    gboolean fits = !overflows(screen);
    gboolean pages = !fits || (screen->is_diff && screen->text->len > 0 && isatty(screen->fd));

    if (!pages || !cordon_viewer_page(screen->fd, screen->text, fits))
        cordon_write_all(screen->fd, screen->text->str, screen->text->len);
    g_string_truncate(screen->text, 0);
}

gboolean cordon_screen_shows(const CordonScreen *screen, const char *path)
{
    return screen->only == NULL || g_hash_table_contains(screen->only, path);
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

static gsize line_length(const char *line, const char *end)
{
    const char *newline = memchr(line, '\n', (gsize)(end - line));

    return (gsize)((newline != NULL ? newline : end) - line);
}

static gboolean continues_hunk(const char *line, const char *end)
{
    return line < end && *line != '\0' && strchr(" +-\\", *line) != NULL;
}

/* A patch ends each of its lines, and then remarks on one that the file does not end. */
static gboolean has_newline(const char *line, gsize length, const char *end)
{
    return *line != '\\' && line + length < end &&
           (line + length + 1 == end || line[length + 1] != '\\');
}

/* Only then can the carriage returns go unshown without hiding a difference between two lines. */
static gboolean is_all_crlf(const char *line, const char *end)
{
    gboolean any = FALSE;

    for (gsize length; continues_hunk(line, end); line += MIN(length + 1, (gsize)(end - line))) {
        length = line_length(line, end);
        if (has_newline(line, length, end) && line[length - 1] != '\r')
            return FALSE;
        any |= has_newline(line, length, end);
    }
    return any;
}

static const char *color_in_hunk(char sign)
{
    return sign == ' ' ? NULL : sign == '+' ? GREEN : sign == '-' ? RED : CYAN;
}

static void put_patch(CordonScreen *screen, const char *text, gsize size)
{
    gboolean in_hunk = FALSE, crlf = FALSE;

    for (gsize at = 0, length; at < size; at += length + 1) {
        const char *line = text + at, *end = text + size;

        length = line_length(line, end);
        in_hunk = *line == '@' || (in_hunk && continues_hunk(line, end));
        if (*line == '@') {
            g_autoptr(GString) header = g_string_new_len(line, (gssize)length);

            crlf = at + length < size && is_all_crlf(line + length + 1, end);
            g_string_append(header, crlf ? " (CRLF line endings)" : "");
            put_bytes(screen, CYAN, header->str, header->len);
        } else if (in_hunk) {
            put_bytes(screen, color_in_hunk(*line), line,
                      length - (crlf && has_newline(line, length, end)));
        } else {
            put_bytes(screen, *line == ' ' ? NULL : BOLD, line, length);
        }
    }
}

void cordon_show_text(CordonScreen *screen, GBytes *text)
{
    put_patch(screen, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
}

const CordonRename *cordon_show_rename(const CordonScreen *screen, const CordonChange *change)
{
    const CordonRename *rename = cordon_change_pending_rename(change);

    return rename != NULL && cordon_screen_shows(screen, rename->from->path) &&
                   cordon_screen_shows(screen, rename->to->path)
               ? rename
               : NULL;
}

/* Returns: (nullable): why @change, or the file that it was renamed from, is held. */
static const char *find_hold(const CordonChange *change, const CordonRename *rename)
{
    return change->held == NULL && rename != NULL ? rename->from->held : change->held;
}

GPtrArray *cordon_show_order(const CordonScreen *screen, const CordonChanges *changes)
{
    GPtrArray *order = g_ptr_array_new();

    for (int held = 1; held >= 0; held--) {
        for (guint i = 0; i < changes->files->len; i++) {
            CordonChange *change = changes->files->pdata[i];
            const CordonRename *rename = cordon_show_rename(screen, change);

            if (!change->applied && cordon_screen_shows(screen, change->path) &&
                (rename == NULL || rename->to == change) &&
                (find_hold(change, rename) != NULL) == held)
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

static void put_verdict(CordonScreen *screen, const CordonChange *change)
{
    if (change->held != NULL)
        put(screen, YELLOW, "held: %s %s", change->path, change->held);
    else if (change->note != NULL)
        put(screen, CYAN, "note: %s %s", change->path, change->note);
}

void cordon_show_hunk(CordonScreen *screen, const CordonChange *change, const char *text,
                      gsize size)
{
    g_string_append_c(screen->text, '\n');
    put_verdict(screen, change);
    put(screen, BOLD, "%s", change->path);
    put_patch(screen, text, size);
}

gboolean cordon_show_change(CordonScreen *screen, const CordonPatch *patch,
                            const CordonChanges *changes, const CordonChange *change,
                            GError **error)
{
    const CordonRename *rename = cordon_show_rename(screen, change);
    const char *part;
    gsize size;

    if (rename != NULL && rename->from != change && rename->from->held != NULL)
        put_verdict(screen, rename->from);
    put_verdict(screen, change);
    if (rename != NULL) {
        part = cordon_patch_rename(patch, rename, &size);
        put_patch(screen, part, size);
        /* Lines that did nothing under the old name may run under the new, or link elsewhere. */
        if (change->held == NULL)
            return TRUE;
        put(screen, YELLOW, "all of %s:", change->path);
    }
    if (change->mode[CORDON_NEW] == CORDON_MODE_FOLDER)
        put(screen, BOLD, "new empty folder %s", change->path);
    part = cordon_patch_part(patch, change, &size);
    put_patch(screen, part, size);
    return change->held == NULL || !change->binary ||
           change->size[CORDON_NEW] > HELD_BINARY_SHOWN_MAX ||
           put_binary(screen, changes, change, error);
}

gboolean cordon_show_commits(CordonScreen *screen, const CordonChanges *changes, const char *path,
                             GError **error)
{
    g_autoptr(GBytes) text = cordon_review_show_commits(changes, path, error);
    const char *reason = path != NULL ? g_hash_table_lookup(changes->held_in_commits, path) : NULL;

    if (text == NULL)
        return FALSE;
    if (reason != NULL)
        put(screen, YELLOW, "held in the commits: %s %s", path, reason);
    put_patch(screen, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    return TRUE;
}

gboolean cordon_show_branches(CordonScreen *screen, const CordonChanges *changes, GError **error)
{
    g_auto(GStrv) refs = cordon_review_place_tips(changes, error);
    g_auto(GStrv) lines = refs != NULL ? cordon_review_list_commits(changes, error) : NULL;
    const CordonTip *head = cordon_changes_find_head(changes);
    char **ref = refs;

    if (lines == NULL)
        return FALSE;
    for (guint i = 0; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];
        const char *home = cordon_commits_home(commits);

        for (guint n = 0; n < commits->tips->len; n++, ref++) {
            const CordonTip *tip = commits->tips->pdata[n];

            put(screen, BOLD, "%s %s at %.12s%s%s", cordon_ref_is_branch(*ref) ? "branch" : "ref",
                cordon_ref_shorten(*ref), tip->commit, *home != '\0' ? " in " : "", home);
        }
    }
    for (guint i = 0; lines[i] != NULL; i++)
        put(screen, NULL, "  %s", lines[i]);
    /* `apply --merge` may then put the user on a branch of that name. */
    if (head != NULL && head->guest_name != NULL &&
        !cordon_changes_started_on(changes, head->guest_name))
        put(screen, NULL, "the guest ended on its branch %s", head->guest_name);
    return TRUE;
}

static GPtrArray *list_only_in_commits(const CordonScreen *screen, const CordonChanges *changes,
                                       GError **error)
{
    g_autoptr(GPtrArray) all = cordon_review_unshown_paths(changes, error);
    GPtrArray *paths = all != NULL ? g_ptr_array_new_with_free_func(g_free) : NULL;

    for (guint i = 0; all != NULL && i < all->len; i++) {
        if (cordon_screen_shows(screen, all->pdata[i]))
            g_ptr_array_add(paths, g_strdup(all->pdata[i]));
    }
    return paths;
}

static const char *name_unshown(const CordonChanges *changes, const char *path)
{
    return cordon_changes_find(changes, path) != NULL ? "committed in another version"
                                                      : "changed only in the commits";
}

gboolean cordon_show_only_in_commits(CordonScreen *screen, const CordonChanges *changes,
                                     GError **error)
{
    g_autoptr(GPtrArray) paths = list_only_in_commits(screen, changes, error);

    if (paths == NULL)
        return FALSE;
    for (int in_set = 0; in_set <= 1; in_set++) {
        for (guint i = 0, listed = 0; i < paths->len; i++) {
            if ((cordon_changes_find(changes, paths->pdata[i]) != NULL) != in_set)
                continue;
            if (listed++ == 0)
                put(screen, BOLD, "%s:", name_unshown(changes, paths->pdata[i]));
            put(screen, NULL, "  %s", (char *)paths->pdata[i]);
        }
    }
    return TRUE;
}

/* A merge lands these too, and no patch of the set tells of them. */
static gboolean put_only_in_commits(CordonScreen *screen, const CordonChanges *changes,
                                    GError **error)
{
    g_autoptr(GPtrArray) paths = list_only_in_commits(screen, changes, error);

    for (guint i = 0, tried = 0; paths != NULL && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autoptr(GBytes) text = NULL;

        if (g_hash_table_contains(changes->held_in_commits, path))
            continue;
        if (tried++ < COMMITTED_FILES_SHOWN &&
            (text = cordon_review_show_commits(changes, path, error)) == NULL)
            return FALSE;
        if (text == NULL || g_bytes_get_size(text) > COMMITTED_PATCH_SHOWN_MAX) {
            put(screen, YELLOW, "%s, and not shown: %s; see cordon diff --commits %s",
                name_unshown(changes, path), path, changes->name);
            continue;
        }
        put(screen, CYAN, "%s: %s", name_unshown(changes, path), path);
        cordon_show_text(screen, text);
    }
    return paths != NULL;
}

gboolean cordon_show_all(CordonScreen *screen, const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, FALSE, error);
    g_autoptr(GPtrArray) order = cordon_show_order(screen, changes);
    g_autoptr(GPtrArray) held = cordon_path_keys(changes->held_in_commits);
    CordonTotals totals = cordon_changes_totals(changes, TRUE);
    gboolean ok = patch != NULL;

    screen->is_diff = TRUE;
    for (guint i = 0; ok && i < order->len; i++)
        ok = cordon_show_change(screen, patch, changes, order->pdata[i], error);
    if (totals.patches > 0 && screen->only == NULL)
        put(screen, BOLD, "commits kept as patches: see cordon diff --commits %s", changes->name);
    if (!ok || totals.tips == 0)
        return ok;
    ok = screen->only != NULL || cordon_show_branches(screen, changes, error);
    for (guint i = 0; ok && i < held->len; i++)
        ok = !cordon_screen_shows(screen, held->pdata[i]) ||
             cordon_show_commits(screen, changes, held->pdata[i], error);
    return ok && put_only_in_commits(screen, changes, error);
}

static char *name_file(const CordonChange *change, const CordonRename *rename)
{
    return rename != NULL ? g_strconcat(rename->from->path, " => ", change->path, NULL)
                          : g_strdup(change->path);
}

static char *count_lines(const CordonChange *change, const CordonRename *rename)
{
    if (change->mode[CORDON_NEW] == CORDON_MODE_FOLDER)
        return g_strdup("empty folder");
    if (change->binary)
        return g_strdup("binary");
    return g_strdup_printf("+%u -%u", rename != NULL ? rename->added : change->added,
                           rename != NULL ? rename->removed : change->removed);
}

void cordon_show_line(CordonScreen *screen, const CordonChange *change, int width)
{
    const CordonRename *rename = cordon_show_rename(screen, change);
    const char *held = find_hold(change, rename), *why = held != NULL ? held : change->note;
    g_autofree char *name = name_file(change, rename);
    g_autofree char *lines = count_lines(change, rename);
    g_autofree char *remark = why == NULL
                                  ? g_strdup("")
                                  : g_strdup_printf("%*s  %s: %s", MAX(0, 10 - (int)strlen(lines)),
                                                    "", held != NULL ? "held" : "note", why);

    put(screen, held != NULL ? YELLOW : NULL, " %c %-*s | %s%s",
        rename != NULL ? 'R' : g_ascii_toupper(*cordon_change_status(change)), width, name, lines,
        remark);
}

/* The sum of the whole set would not be that of the lines above it. */
static char *describe_some(const CordonScreen *screen, const GPtrArray *order)
{
    guint64 added = 0, removed = 0;

    for (guint i = 0; i < order->len; i++) {
        const CordonChange *change = order->pdata[i];
        const CordonRename *rename = cordon_show_rename(screen, change);

        added += rename != NULL ? rename->added : change->added;
        removed += rename != NULL ? rename->removed : change->removed;
    }
    return g_strdup_printf("%u file%s changed (+%" G_GUINT64_FORMAT " -%" G_GUINT64_FORMAT ")",
                           order->len, cordon_text_plural(order->len), added, removed);
}

void cordon_show_stat(CordonScreen *screen, const CordonChanges *changes)
{
    g_autoptr(GPtrArray) order = cordon_show_order(screen, changes);
    g_autofree char *summary = screen->only != NULL ? describe_some(screen, order)
                                                    : cordon_changes_describe(changes, TRUE);
    int width = 0;

    for (guint i = 0; i < order->len; i++) {
        g_autofree char *name =
            name_file(order->pdata[i], cordon_show_rename(screen, order->pdata[i]));

        width = MAX(width, (int)MIN(strlen(name), 50));
    }
    for (guint i = 0; i < order->len; i++)
        cordon_show_line(screen, order->pdata[i], width);
    put(screen, NULL, " %s", summary);
}

/* @path is one of cordon_changes_held_paths(). */
static char *explain_hold(const CordonChanges *changes, const char *path)
{
    const CordonChange *change = cordon_changes_find(changes, path);

    if (change != NULL && change->held != NULL)
        return g_strdup(change->held);
    return g_strconcat(g_hash_table_lookup(changes->held_in_commits, path), " (in a commit)", NULL);
}

void cordon_show_each_held(CordonScreen *screen, const CordonChanges *changes)
{
    g_autoptr(GPtrArray) paths = cordon_changes_held_paths(changes);

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *reason = explain_hold(changes, paths->pdata[i]);

        if (cordon_screen_shows(screen, paths->pdata[i]))
            put(screen, YELLOW, "  held  %s   %s", (char *)paths->pdata[i], reason);
    }
}

/* Shows the first of @paths with all that share its reason. Returns: the others. */
static GPtrArray *put_held_group(CordonScreen *screen, const CordonChanges *changes,
                                 const GPtrArray *paths)
{
    g_autofree char *shared = explain_hold(changes, paths->pdata[0]);
    g_autoptr(GString) names = g_string_new(NULL);
    GPtrArray *others = g_ptr_array_new();
    guint count = 0;

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *reason = explain_hold(changes, paths->pdata[i]);

        if (!g_str_equal(reason, shared))
            g_ptr_array_add(others, paths->pdata[i]);
        else if (++count <= GROUP_NAMES_SHOWN)
            g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", (char *)paths->pdata[i]);
    }
    if (count > GROUP_NAMES_SHOWN)
        g_string_append_printf(names, " and %u more", count - GROUP_NAMES_SHOWN);
    put(screen, YELLOW, "  held  %s   %s%s", names->str, count > 1 ? "each " : "", shared);
    return others;
}

void cordon_show_held(CordonScreen *screen, const CordonChanges *changes, guint limit)
{
    g_autoptr(GPtrArray) paths = cordon_changes_held_paths(changes);

    for (guint shown = 0; paths->len > 0 && shown < limit; shown++) {
        g_autoptr(GPtrArray) before = paths;

        paths = put_held_group(screen, changes, before);
    }
    if (paths->len > 0)
        put(screen, YELLOW, "  and %u more", paths->len);
}
