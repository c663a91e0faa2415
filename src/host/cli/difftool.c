/* The tool gets copies: text with its hidden characters spelled out, under names of cordon's. */
#include "cli/difftool.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/viewer.h"
#include "review/scratch.h"

#include <string.h>
#include <sys/stat.h>

#define TEXT_MAX (64 << 20)
#define NAME_END_MAX 100

static gboolean has_bare_newline(GBytes *bytes)
{
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);

    for (gsize i = 0; i < size; i++) {
        if (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'))
            return TRUE;
    }
    return FALSE;
}

static GString *filter(GBytes *bytes, gboolean crlf)
{
    GString *out = g_string_new(NULL);
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);

    for (gsize at = 0; at < size;) {
        const char *end = memchr(text + at, '\n', size - at);
        gsize length = end != NULL ? (gsize)(end - text) - at : size - at;

        cordon_text_append_escaped(out, text + at, length - (crlf && end != NULL), "\t");
        g_string_append(out, end != NULL ? "\n" : "");
        at += length + 1;
    }
    return out;
}

/* The ending is kept for highlighting. The start keeps it from being a tool's own settings. */
static char *write_copy(const char *folder, const char *side, const CordonChange *change,
                        GBytes *bytes, gboolean crlf, GError **error)
{
    const char *name = cordon_change_path_name(change->path);
    g_autofree char *end = g_strdup(name + strlen(name) - MIN(strlen(name), NAME_END_MAX));
    g_autofree char *file =
        g_strdup_printf("%s/%s-%u-%s", folder, side, change->number,
                        g_strcanon(end, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_'));
    g_autoptr(GString) text = filter(bytes, crlf);

    if (!cordon_write_unsynced(file, text->str, text->len, error))
        return NULL;
    /* An edit would be lost with the copy, and this makes the tool say so. */
    chmod(file, 0400);
    return g_steal_pointer(&file);
}

static gboolean compare(const CordonChanges *changes, const CordonChange *from,
                        const CordonChange *to, const char *command, const char *folder,
                        GError **error)
{
    g_autoptr(GBytes) old = cordon_changes_read(changes, from, CORDON_OLD, error);
    g_autoptr(GBytes) new =
        old != NULL ? cordon_changes_read(changes, to, CORDON_NEW, error) : NULL;

    if (new == NULL)
        return FALSE;

    gboolean crlf = !has_bare_newline(old) && !has_bare_newline(new);
    g_autofree char *left = write_copy(folder, "old", from, old, crlf, error);
    g_autofree char *right = left != NULL ? write_copy(folder, "new", to, new, crlf, error) : NULL;
    return right != NULL && cordon_viewer_compare(command, left, right, error);
}

static gboolean has_text(const CordonChange *change)
{
    return !change->binary && change->added + change->removed > 0 &&
           MAX(change->size[CORDON_OLD], change->size[CORDON_NEW]) <= TEXT_MAX;
}

gboolean cordon_difftool_show(CordonScreen *screen, const CordonChanges *changes,
                              const char *command, GError **error)
{
    g_autoptr(GPtrArray) order = cordon_show_order(screen, changes);
    g_autoptr(CordonScratch) scratch = cordon_scratch_new(error);

    for (guint i = 0; scratch != NULL && i < order->len; i++) {
        const CordonChange *change = order->pdata[i];
        const CordonRename *rename = cordon_show_rename(screen, change);

        cordon_show_line(screen, change, 0);
        cordon_screen_flush(screen);
        if (has_text(change) && !compare(changes, rename != NULL ? rename->from : change, change,
                                         command, scratch->folder, error))
            return FALSE;
    }
    return scratch != NULL;
}
