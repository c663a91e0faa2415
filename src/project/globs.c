#include "project/globs.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
    GStrv parts;   /* one for each level; "**" stands for any number of levels */
    char *literal; /* text that a matching name must contain: a cheap first test */
    gboolean folders_only, exception;
} Pattern;

struct CordonGlobs {
    char *folder; /* "" or ending in a slash */
    GArray *list; /* Pattern, exceptions first */
};

static void pattern_clear(gpointer data)
{
    Pattern *pattern = data;

    g_strfreev(pattern->parts);
    g_free(pattern->literal);
}

CordonGlobs *cordon_globs_new(void)
{
    CordonGlobs *globs = g_rc_box_new0(CordonGlobs);

    globs->folder = g_strdup("");
    globs->list = g_array_new(FALSE, FALSE, sizeof(Pattern));
    g_array_set_clear_func(globs->list, pattern_clear);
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

void cordon_globs_add(CordonGlobs *globs, const char *text, gboolean exception)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *slash = strchr(text, '/'), *last = NULL;

    if (slash == NULL || slash[1] == '\0')
        g_strv_builder_add(builder, "**");
    for (gsize i = 0; parts[i] != NULL; i++) {
        if (parts[i][0] == '\0' || g_str_equal(parts[i], "."))
            continue;
        last = parts[i];
        g_strv_builder_add(builder, last);
    }
    if (last == NULL)
        return;
    last += strspn(last, "*?");
    Pattern pattern = {
        .parts = g_strv_builder_end(builder),
        .literal = g_strndup(last, strcspn(last, "*?[\\")),
        .folders_only = g_str_has_suffix(text, "/"),
        .exception = exception,
    };

    g_array_insert_val(globs->list, exception ? 0 : globs->list->len, pattern);
}

void cordon_globs_add_all(CordonGlobs *globs, const GPtrArray *patterns, const char *root)
{
    for (guint i = 0; i < patterns->len; i++) {
        const char *pattern = patterns->pdata[i];

        if (root != NULL && cordon_path_is_within(pattern, root))
            cordon_globs_add(globs, pattern + strlen(root), FALSE);
        cordon_globs_add(globs, pattern, FALSE);
    }
}

CordonGlobs *cordon_globs_load(const char *file, GError **error)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents(file, &text, NULL, error))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    CordonGlobs *globs = cordon_globs_new();

    for (gsize i = 0; lines[i] != NULL; i++) {
        gboolean exception = lines[i][0] == '!';

        if (lines[i][0] != '#')
            cordon_globs_add(globs, lines[i] + exception, exception);
    }
    return globs;
}

/* Only the latest "**" is ever retried, so a hostile pattern cannot take exponential time. */
static gboolean match_parts(GStrv parts, GStrv names)
{
    GStrv retry_parts = NULL, retry_names = NULL;

    while (*names != NULL) {
        if (*parts != NULL && g_str_equal(*parts, "**")) {
            retry_parts = ++parts;
            retry_names = names;
            if (*parts == NULL)
                return TRUE;
        } else if (*parts != NULL &&
                   (g_str_equal(*parts, *names) || fnmatch(*parts, *names, 0) == 0)) {
            parts++;
            names++;
        } else if (retry_parts != NULL) {
            parts = retry_parts;
            names = ++retry_names;
        } else {
            return FALSE;
        }
    }
    return *parts == NULL;
}

gboolean cordon_globs_match(const CordonGlobs *globs, const char *path, gboolean folder)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    g_auto(GStrv) names = NULL;

    for (guint i = 0; i < globs->list->len; i++) {
        const Pattern *pattern = &g_array_index(globs->list, Pattern, i);

        if ((pattern->folders_only && !folder) || strstr(name, pattern->literal) == NULL)
            continue;
        if (names == NULL) {
            g_autofree char *full = g_strconcat(globs->folder, path, NULL);

            names = g_strsplit(full, "/", -1);
        }
        if (match_parts(pattern->parts, names))
            return !pattern->exception;
    }
    return FALSE;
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

gboolean cordon_path_is_within(const char *path, const char *folder)
{
    gsize length = strlen(folder);

    return length == 0 ||
           (strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/'));
}

int cordon_path_compare(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
