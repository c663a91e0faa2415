/*
 * Git finds the same edits whatever context it is asked to show. With three lines of it, its hunks
 * are what the user chooses from. With all of it, every line of both sides is there to be copied.
 */
#include "intake/hunks.h"

#include "base/error.h"
#include "intake/compare.h"
#include "wire/codec.h"

#include <stdlib.h>
#include <string.h>

#define CONTEXT 3
#define ALL_CONTEXT "--unified=100000000"

typedef struct {
    char sign;          /* ' ', '-' or '+' */
    CordonSpan content; /* as the file has it */
    CordonSpan text;    /* as the patch has it, with git's remark if it lacks a newline */
    guint number[2];    /* by CordonSide: its own, or else that of the next line there */
} Line;

typedef struct {
    guint first, end;
} Range;

typedef struct {
    CordonSpan text;
    GArray *lines; /* Line */
    GArray *edits; /* Range of those */
} Hunk;

static void hunk_clear(Hunk *hunk)
{
    g_array_unref(hunk->lines);
    g_array_unref(hunk->edits);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hunk, hunk_clear)

static Line *line_at(const Hunk *hunk, guint i)
{
    return &g_array_index(hunk->lines, Line, i);
}

static Range *edit_at(const Hunk *hunk, guint i)
{
    return &g_array_index(hunk->edits, Range, i);
}

static void add_line(Hunk *hunk, const Line *line)
{
    guint at = hunk->lines->len;

    g_array_append_vals(hunk->lines, line, 1);
    if (line->sign == ' ')
        return;
    if (at == 0 || line_at(hunk, at - 1)->sign == ' ')
        g_array_append_vals(hunk->edits, &(Range){ at, at }, 1);
    edit_at(hunk, hunk->edits->len - 1)->end++;
}

/* @rest starts with "@@ -OLD,N +NEW,N @@". */
static Hunk take_hunk(CordonSpan *rest)
{
    Hunk hunk = { cordon_span_take_line(rest), g_array_new(FALSE, FALSE, sizeof(Line)),
                  g_array_new(FALSE, FALSE, sizeof(Range)) };
    guint old = (guint)strtoul(strchr(hunk.text.start, '-') + 1, NULL, 10);
    guint new = (guint)strtoul(strchr(hunk.text.start, '+') + 1, NULL, 10);

    while (rest->start < rest->end && *rest->start != '@') {
        CordonSpan text = cordon_span_take_line(rest);
        Line line = { *text.start, { text.start + 1, text.end }, text, { old, new } };

        if (cordon_span_starts_with(*rest, "\\")) {
            line.content.end--;
            line.text.end = cordon_span_take_line(rest).end;
        }
        old += line.sign != '+';
        new += line.sign != '-';
        add_line(&hunk, &line);
    }
    hunk.text.end = rest->start;
    return hunk;
}

/* Returns: the patch of the job's file, with @hunks set to what follows its headers. */
static GBytes *compare(const CordonTask *task, const char *format, CordonSpan *hunks,
                       GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autofree char *path = cordon_task_text(task, "path");
    const CordonChange *change = changes != NULL ? cordon_changes_find(changes, path) : NULL;
    GBytes *patch = change != NULL
                        ? cordon_compare_sides(changes, task->folder, format, change, change, error)
                        : NULL;

    if (changes != NULL && change == NULL)
        cordon_fail(error, "that file is not in the change set");
    if (patch == NULL)
        return NULL;
    *hunks = cordon_span_of(patch);
    while (hunks->start < hunks->end && !cordon_span_starts_with(*hunks, "@@ "))
        cordon_span_take_line(hunks);
    return patch;
}

/* One edit as a hunk of its own. Its context stops at its neighbours. */
static void put_edit(CordonBuffer *out, const Hunk *hunk, guint i)
{
    const Range *edit = edit_at(hunk, i);
    guint before = i > 0 ? edit[-1].end : 0;
    guint after = i + 1 < hunk->edits->len ? edit[1].first : hunk->lines->len;
    const Line *first = line_at(hunk, edit->first - MIN(CONTEXT, edit->first - before));
    const Line *last = line_at(hunk, MIN(edit->end + CONTEXT, after) - 1);
    const guint *from = first->number, *to = last->number;
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "@@ -%u,%u +%u,%u @@\n", from[CORDON_OLD],
                    to[CORDON_OLD] + (last->sign != '+') - from[CORDON_OLD], from[CORDON_NEW],
                    to[CORDON_NEW] + (last->sign != '-') - from[CORDON_NEW]);
    g_string_append_len(text, first->text.start, last->text.end - first->text.start);
    cordon_put_blob(out, text->str, text->len);
}

gboolean cordon_task_split(CordonTask *task, GError **error)
{
    CordonSpan rest;
    g_autoptr(GBytes) patch = compare(task, "--unified=" G_STRINGIFY(CONTEXT), &rest, error);
    cordon_autobuffer CordonBuffer out = { 0 };

    if (patch == NULL)
        return FALSE;
    while (rest.start < rest.end) {
        g_auto(Hunk) hunk = take_hunk(&rest);

        cordon_put_u32(&out, hunk.edits->len);
        cordon_put_blob(&out, hunk.text.start, (gsize)(hunk.text.end - hunk.text.start));
        for (guint i = 0; hunk.edits->len > 1 && i < hunk.edits->len; i++)
            put_edit(&out, &hunk, i);
    }
    return cordon_task_write(out.data, out.length, error);
}

static gboolean join(const CordonTask *task, const Hunk *all, const char *taken, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    guint edit = 0, added = 0, removed = 0;

    for (guint i = 0; i < all->lines->len; i++) {
        const Line *line = line_at(all, i);

        edit += edit < all->edits->len && i == edit_at(all, edit)->end;
        gboolean made = taken[edit] == 'y';
        if (line->sign != (made ? '-' : '+'))
            g_string_append_len(text, line->content.start, line->content.end - line->content.start);
        added += !made && line->sign == '+';
        removed += !made && line->sign == '-';
    }
    json_object_update_new(task->result, json_pack("{si si}", "added", added, "removed", removed));
    return cordon_task_write(text->str, text->len, error);
}

gboolean cordon_task_join(CordonTask *task, GError **error)
{
    const char *taken = cordon_json_string(task->arguments, "taken");
    CordonSpan rest;
    g_autoptr(GBytes) patch = compare(task, ALL_CONTEXT, &rest, error);

    if (patch == NULL)
        return FALSE;
    if (rest.start < rest.end) {
        g_auto(Hunk) all = take_hunk(&rest);

        if (rest.start == rest.end && all.edits->len == strlen(taken))
            return join(task, &all, taken, error);
    }
    return cordon_fail(error, "git now finds other hunks in that file; take it whole, or leave it");
}
