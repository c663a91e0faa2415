/* The questions about one file's hunks. Their letters are those of `git add -p`. */
#include "cli/pick-hunks.h"

#include "base/process.h"
#include "base/text.h"
#include "cli/gate.h"
#include "review/hunks.h"

#include <string.h>

static const CordonHunk *hunk_at(const CordonHunks *hunks, guint i)
{
    return &g_array_index(hunks->list, CordonHunk, i);
}

/* Returns: the place of the hunk after that at @i and its pieces. */
static guint pass_over(const CordonHunks *hunks, guint i)
{
    guint count = hunk_at(hunks, i)->count;

    return i + 1 + (count > 1 ? count : 0);
}

static guint count_from(const CordonHunks *hunks, guint i)
{
    guint count = 0;

    for (; i < hunks->list->len; i = pass_over(hunks, i))
        count++;
    return count;
}

static char ask(CordonScreen *screen, const CordonChange *change, const CordonHunk *hunk,
                guint number, guint total)
{
    g_autofree char *shown = cordon_text_escape(change->path);
    g_autofree char *question =
        g_strdup_printf("(hunk %u/%u) Apply this to %s? [y]es  [N]o  %s[a]ll the rest of the file  "
                        "[d]one with it  [q]uit here  [c]ancel all ",
                        number, total, shown, hunk->count > 1 ? "[s]plit  " : "");

    cordon_show_hunk(screen, change, hunk->text.start, hunk->text.size);
    cordon_screen_flush(screen);
    return cordon_gate_ask(question, CORDON_STRV("yes", "no", "all", "done", "quit", "cancel",
                                                 hunk->count > 1 ? "split" : NULL));
}

/* Returns: the last answer. */
static char ask_all(CordonScreen *screen, const CordonChange *change, CordonHunks *hunks, guint i)
{
    gsize edits = strlen(hunks->taken);
    char answer = 'n';

    for (guint done = 0; i < hunks->list->len && answer != 0 && !strchr("adqc", answer);) {
        const CordonHunk *hunk = hunk_at(hunks, i);

        answer = ask(screen, change, hunk, done + 1, done + count_from(hunks, i));
        if (answer == 'y' || answer == 'a')
            memset(hunks->taken + hunk->first, 'y',
                   answer == 'a' ? edits - hunk->first : hunk->count);
        i = answer == 's' ? i + 1 : pass_over(hunks, i);
        done += answer != 's';
    }
    return answer;
}

gboolean cordon_pick_hunks(CordonScreen *screen, const CordonChanges *changes, CordonChange *change,
                           gboolean seen, CordonHunkChoice *choice, GError **error)
{
    g_autoptr(CordonHunks) hunks = cordon_hunks_split(changes, change, error);

    if (hunks == NULL)
        return FALSE;

    gboolean by_pieces = seen && count_from(hunks, 0) == 1 && hunks->list->len > 1;
    choice->last = ask_all(screen, change, hunks, by_pieces ? 1 : 0);
    choice->taken = strchr(hunks->taken, 'y') != NULL;
    return !choice->taken || strchr(hunks->taken, 'n') == NULL ||
           cordon_hunks_join(hunks, changes, change, error);
}
