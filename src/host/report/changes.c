/* The report's held files, commits and diff. */
#include "report/changes.h"
#include "base/path.h"
#include "base/text.h"
#include "report/page.h"
#include "review/commits.h"
#include "review/patch.h"

#include <stdlib.h>
#include <string.h>

/* A page has to stay small enough for a browser. What is cut is said to be. */
#define FILES_MAX 1000
#define FILE_LINES_MAX 1000
#define LINES_MAX 30000
#define LINE_BYTES_MAX 2000
#define OPEN_LINES_MAX 200

void cordon_page_held(GString *page, const CordonChanges *changes)
{
    g_autoptr(GPtrArray) in_commits = cordon_path_keys(changes->held_in_commits);
    guint total = cordon_changes_totals(changes, FALSE).held, shown = 0;
    gboolean commits_pending = cordon_changes_totals(changes, TRUE).tips > 0;

    if (total == 0)
        return;
    cordon_html(page,
                "<h2 id=held>Held files</h2>\n<p class=soft>These would run or be obeyed on the "
                "host, so each needs approval.</p>\n<table class=held>\n");
    for (guint i = 0; i < changes->files->len && shown < FILES_MAX; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (change->held == NULL)
            continue;
        cordon_html(page,
                    "<tr><td><a href=\"#file-%lld\"><code>%s</code></a><td>%s<td class=end>%s\n",
                    (long long)change->number, change->path, change->held,
                    change->applied ? "approved" : "pending");
        shown++;
    }
    for (guint i = 0; i < in_commits->len && shown < FILES_MAX; i++) {
        const char *path = in_commits->pdata[i];
        const CordonChange *change = cordon_changes_find(changes, path);

        if (change != NULL && change->held != NULL)
            continue;
        cordon_html(page, "<tr><td><code>%s</code><td>%s (in a commit)<td class=end>%s\n", path,
                    (char *)g_hash_table_lookup(changes->held_in_commits, path),
                    commits_pending ? "pending" : "approved");
        shown++;
    }
    if (total > shown)
        cordon_html(page, "<tr><td colspan=3>and %lld more\n", (long long)(total - shown));
    cordon_html(page, "</table>\n");
}

static void add_commits(GString *page, const CordonChanges *changes)
{
    /* These need the project's repository, which may be gone by now. */
    g_auto(GStrv) lines = cordon_review_list_commits(changes, NULL);
    g_auto(GStrv) refs = cordon_review_place_tips(changes, NULL);

    for (guint i = 0, first = 0; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];
        const char *home = cordon_commits_home(commits);

        for (guint n = 0; n < MIN(commits->tips->len, FILES_MAX); n++) {
            const CordonTip *tip = commits->tips->pdata[n];
            const char *ref = refs != NULL ? refs[first + n] : tip->ref;

            cordon_html(page, "<p>%s <code>%s</code>%s%s <span class=tag>%s</span></p>\n",
                        cordon_ref_is_branch(ref) ? "Branch" : "Ref", cordon_ref_shorten(ref),
                        *home != '\0' ? " in " : "", home, tip->applied ? "applied" : "pending");
        }
        first += commits->tips->len;
    }
    cordon_html(page, "<ul class=commits>\n");
    for (guint i = 0; lines != NULL && i < FILES_MAX && lines[i] != NULL; i++)
        cordon_html(page, "<li>%s\n", lines[i]);
    cordon_html(page, "</ul>\n");
}

/* A merge lands these too, and no patch on the page tells of them. */
static void add_only_in_commits(GString *page, const CordonChanges *changes)
{
    g_autoptr(GPtrArray) paths = cordon_review_unshown_paths(changes, NULL);

    if (paths == NULL || paths->len == 0)
        return;
    cordon_html(page, "<p>The commits change these files in ways that are not shown below; see "
                      "<code>cordon diff --commits</code>.</p>\n<ul class=commits>\n");
    for (guint i = 0; i < MIN(paths->len, FILES_MAX); i++)
        cordon_html(page, "<li><code>%s</code>\n", (char *)paths->pdata[i]);
    if (paths->len > FILES_MAX)
        cordon_html(page, "<li>and %lld more\n", (long long)(paths->len - FILES_MAX));
    cordon_html(page, "</ul>\n");
}

static void add_line(GString *page, const char *line, gsize length, long long number[2])
{
    gboolean in_old = *line == ' ' || *line == '-', in_new = *line == ' ' || *line == '+';

    if (*line == '@') {
        char *rest;

        number[CORDON_OLD] = strtoll(line + strlen("@@ -"), &rest, 10);
        number[CORDON_NEW] = strtoll(rest + strcspn(rest, "+"), NULL, 10);
    }
    cordon_html(page, "<tr class=%s><td>",
                in_old == in_new ? (in_old ? "same" : "hunk")
                : in_new         ? "add"
                                 : "del");
    if (in_old)
        cordon_html(page, "%lld", number[CORDON_OLD]++);
    cordon_html(page, "<td>");
    if (in_new)
        cordon_html(page, "%lld", number[CORDON_NEW]++);
    cordon_html(page, "<td>");
    cordon_html_bytes(page, line, MIN(length, LINE_BYTES_MAX));
    cordon_html(page, "%s</tr>\n", length > LINE_BYTES_MAX ? " [line cut]" : "");
}

static void add_hunks(GString *page, const GString *patch, guint *lines_left)
{
    const char *first = strstr(patch->str, "\n@@ "), *end = patch->str + patch->len;
    const char *line = first != NULL ? first + 1 : end;
    long long number[2] = { 0 };

    cordon_html(page, "<table class=diff>\n");
    for (guint n = 0; line<end && * lines_left> 0 && n < FILE_LINES_MAX; n++, --*lines_left) {
        const char *newline = memchr(line, '\n', (gsize)(end - line));
        gsize length = (gsize)((newline != NULL ? newline : end) - line);

        add_line(page, line, length, number);
        line += length + (newline != NULL);
    }
    if (line < end)
        cordon_html(page, "<tr class=hunk><td><td><td>Cut short here. cordon diff shows it all.\n");
    cordon_html(page, "</table>\n");
}

/* A held file is shown whole, since its old lines may run under its new name. */
static const CordonRename *find_rename(const CordonChange *change)
{
    const CordonRename *rename = change->rename;

    return rename != NULL && rename->from->held == NULL && rename->to->held == NULL &&
                   rename->from->applied == rename->to->applied
               ? rename
               : NULL;
}

static void add_file(GString *page, const CordonPatch *patch, const CordonChange *change,
                     guint *lines_left)
{
    gsize length;
    const CordonRename *rename = find_rename(change);
    const char *part = rename != NULL ? cordon_patch_rename(patch, rename, &length)
                                      : cordon_patch_part(patch, change, &length);
    guint added = rename != NULL ? rename->added : change->added;
    guint removed = rename != NULL ? rename->removed : change->removed;
    g_autoptr(GString) text = g_string_new_len(part, (gssize)length);
    g_autofree char *size = cordon_text_size(change->size[change->mode[CORDON_NEW] != 0]);
    g_autofree char *modes =
        g_strdup_printf("%o to %o", change->mode[CORDON_OLD], change->mode[CORDON_NEW]);
    gboolean open = change->held != NULL || added + removed <= OPEN_LINES_MAX;

    cordon_html(page, "<details id=file-%lld %s><summary><code>%s</code> <span class=tag>%s</span>",
                (long long)change->number, open ? "open" : "", change->path,
                rename != NULL ? "renamed" : cordon_change_status(change));
    if (rename != NULL)
        cordon_html(page, " from <code>%s</code>", rename->from->path);
    if (change->held != NULL)
        cordon_html(page, " <span class=\"tag held\">held</span>");
    if (change->applied)
        cordon_html(page, " <span class=tag>applied</span>");
    if (change->binary)
        cordon_html(page, "<span class=count>binary, %s</span></summary>\n", size);
    else
        cordon_html(page, "<span class=count><ins>+%lld</ins> <del>-%lld</del></span></summary>\n",
                    (long long)added, (long long)removed);
    if (change->held != NULL || change->note != NULL)
        cordon_html(page, "<p class=\"why %s\">This file %s.</p>\n",
                    change->held != NULL ? "held" : "",
                    change->held != NULL ? change->held : change->note);
    if (change->mode[CORDON_OLD] != 0 && change->mode[CORDON_NEW] != 0 &&
        change->mode[CORDON_OLD] != change->mode[CORDON_NEW])
        cordon_html(page, "<p class=why>Its mode changes from %s.</p>\n", modes);
    add_hunks(page, text, lines_left);
    cordon_html(page, "</details>\n");
}

gboolean cordon_page_changes(GString *page, const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, FALSE, error);
    guint lines_left = LINES_MAX, shown = 0;

    if (patch == NULL)
        return FALSE;
    for (guint i = 0; i < changes->warnings->len; i++)
        cordon_html(page, "<p class=soft>%s</p>\n", (char *)changes->warnings->pdata[i]);
    for (guint i = 0; i < MIN(changes->left_behind->len, FILES_MAX); i++)
        cordon_html(page, "<p class=soft>Left behind: <code>%s</code></p>\n",
                    (char *)changes->left_behind->pdata[i]);
    if (cordon_changes_has_tips(changes)) {
        add_commits(page, changes);
        add_only_in_commits(page, changes);
    }
    for (int held = 1; held >= 0; held--) {
        for (guint i = 0; i < changes->files->len && shown < FILES_MAX; i++) {
            const CordonChange *change = changes->files->pdata[i];

            if ((change->held != NULL) != held)
                continue;
            if (find_rename(change) == NULL || change->rename->to == change)
                add_file(page, patch, change, &lines_left);
            shown++;
        }
    }
    if (changes->files->len > shown)
        cordon_html(page, "<p class=soft>%lld more files are not shown.</p>\n",
                    (long long)(changes->files->len - shown));
    return TRUE;
}
