#include "base/globs.h"

#include "base/path.h"
#include "base/wildcard.h"

#include <string.h>

typedef struct {
    char *text;        /* in its shortest form, with no slash at either end */
    guint64 needs;     /* see cordon_wildcard_needs() */
    gboolean anchored; /* else it is matched against the last name only */
    gboolean folders_only, exception;
} Pattern;

struct CordonGlobs {
    char *folder; /* "" or ending in a slash */
    GArray *list; /* Pattern; the last that matches decides */
    gboolean any_case;
};

static void pattern_clear(gpointer data)
{
    Pattern *pattern = data;

    g_free(pattern->text);
}

CordonGlobs *cordon_globs_new(void)
{
    CordonGlobs *globs = g_rc_box_new0(CordonGlobs);

    globs->folder = g_strdup("");
    globs->list = g_array_new(FALSE, FALSE, sizeof(Pattern));
    g_array_set_clear_func(globs->list, pattern_clear);
    return globs;
}

CordonGlobs *cordon_globs_new_any_case(void)
{
    CordonGlobs *globs = cordon_globs_new();

    globs->any_case = TRUE;
    return globs;
}

CordonGlobs *cordon_globs_ref(CordonGlobs *globs)
{
    return g_rc_box_acquire(globs);
}

static void globs_clear(gpointer data)
{
    g_free(((CordonGlobs *)data)->folder);
    g_array_unref(((CordonGlobs *)data)->list);
}

void cordon_globs_unref(CordonGlobs *globs)
{
    g_rc_box_release_full(globs, globs_clear);
}

void cordon_globs_descend(CordonGlobs *globs, const char *folder)
{
    folder += strspn(folder, "/");
    g_free(globs->folder);
    globs->folder = g_strconcat(folder, folder[0] != '\0' ? "/" : "", NULL);
}

gboolean cordon_globs_empty(const CordonGlobs *globs)
{
    return globs->list->len == 0;
}

static char *fold(const char *text)
{
    if (g_str_is_ascii(text) || !g_utf8_validate(text, -1, NULL))
        return g_ascii_strdown(text, -1);
    g_autofree char *lower = g_utf8_casefold(text, -1);

    return g_utf8_normalize(lower, -1, G_NORMALIZE_NFC);
}

/* Git would match nothing with "./a" or "a//b", which is never what was meant. */
static char *shorten(const char *text)
{
    g_auto(GStrv) names = g_strsplit(text, "/", -1);
    GString *shortest = g_string_new(NULL);

    for (gsize i = 0; names[i] != NULL; i++) {
        if (names[i][0] == '\0' || g_str_equal(names[i], "."))
            continue;
        if (shortest->len > 0)
            g_string_append_c(shortest, '/');
        g_string_append(shortest, names[i]);
    }
    return g_string_free(shortest, FALSE);
}

gboolean cordon_globs_is_anchored(const char *text)
{
    const char *slash = strchr(text, '/');

    return slash != NULL && slash[1] != '\0';
}

void cordon_globs_add(CordonGlobs *globs, const char *text, gboolean exception)
{
    g_autofree char *folded = globs->any_case ? fold(text) : NULL;
    g_autofree char *shortest = shorten(folded ? folded : text);

    if (shortest[0] == '\0')
        return;
    Pattern pattern = {
        .needs = cordon_wildcard_needs(shortest),
        .anchored = cordon_globs_is_anchored(text),
        .folders_only = g_str_has_suffix(text, "/"),
        .exception = exception,
    };

    pattern.text = g_steal_pointer(&shortest);
    g_array_append_val(globs->list, pattern);
}

/* Drops the spaces at the end, except one that a backslash protects. */
static char *trim(const char *line)
{
    gsize length = 0;

    for (gsize i = 0; line[i] != '\0'; i++) {
        gboolean escaped = line[i] == '\\' && line[i + 1] != '\0';

        i += escaped;
        if (escaped || line[i] != ' ')
            length = i + 1;
    }
    return g_strndup(line, length);
}

void cordon_globs_add_typed(CordonGlobs *globs, const char *text, const char *root)
{
    g_autofree char *trimmed = trim(text);

    if (!g_str_equal(trimmed, text))
        cordon_globs_add_typed(globs, trimmed, root);
    if (root != NULL && cordon_path_is_within(text, root))
        cordon_globs_add(globs, text + strlen(root), FALSE);
    cordon_globs_add(globs, text, FALSE);
}

void cordon_globs_add_all(CordonGlobs *globs, const GPtrArray *patterns, const char *root)
{
    for (guint i = 0; i < patterns->len; i++)
        cordon_globs_add_typed(globs, patterns->pdata[i], root);
}

CordonGlobs *cordon_globs_load(const char *file, GError **error)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents(file, &text, NULL, error))
        return NULL;
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    CordonGlobs *globs = cordon_globs_new();

    for (gsize i = 0; lines[i] != NULL; i++) {
        g_autofree char *line = trim(lines[i]);
        gboolean exception = line[0] == '!';

        if (line[0] != '#')
            cordon_globs_add(globs, line + exception, exception);
    }
    return globs;
}

static gboolean match_list(const GArray *list, const char *path, gboolean folder)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    guint64 in_path = cordon_wildcard_has(path), in_name = cordon_wildcard_has(name);

    for (guint i = list->len; i-- > 0;) {
        const Pattern *pattern = &g_array_index(list, Pattern, i);
        guint64 missing = pattern->needs & ~(pattern->anchored ? in_path : in_name);

        if (missing == 0 && (folder || !pattern->folders_only) &&
            cordon_wildcard_match(pattern->text, pattern->anchored ? path : name))
            return !pattern->exception;
    }
    return FALSE;
}

gboolean cordon_globs_match(const CordonGlobs *globs, const char *path, gboolean folder)
{
    g_autofree char *full = globs->folder[0] ? g_strconcat(globs->folder, path, NULL) : NULL;
    const char *whole = full ? full : path;
    g_autofree char *folded = globs->any_case ? fold(whole) : NULL;

    return match_list(globs->list, folded ? folded : whole, folder);
}

gboolean cordon_globs_cover(const CordonGlobs *globs, const char *path, gboolean folder)
{
    if (globs->list->len == 0)
        return FALSE;
    g_autofree char *rest = g_strdup(path);

    while (!cordon_globs_match(globs, rest, folder)) {
        char *slash = strrchr(rest, '/');

        if (slash == NULL)
            return FALSE;
        *slash = '\0';
        folder = TRUE;
    }
    return TRUE;
}

gboolean cordon_globs_lead_into(const CordonGlobs *globs, const char *path)
{
    g_autofree char *full = g_strconcat(globs->folder, path, NULL);

    for (guint i = 0; i < globs->list->len; i++) {
        const Pattern *pattern = &g_array_index(globs->list, Pattern, i);

        if (pattern->anchored && cordon_path_is_within(pattern->text, full))
            return TRUE;
    }
    return FALSE;
}
