#include "changes/path.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

gboolean cordon_change_path_is_plain(const char *path)
{
    for (const char *name = path;; name++) {
        gsize length = strcspn(name, "/");

        if (length <= 2 && strspn(name, ".") >= length)
            return FALSE;
        name += length;
        if (*name == '\0')
            return TRUE;
    }
}

/*
 * HFS+ passes over some format characters, and ext4 over all that Unicode calls default ignorable,
 * of which these are the rest.
 */
static gboolean is_ignorable(gunichar c)
{
    static const gunichar ranges[][2] = {
        { 0x034f, 0x034f }, { 0x115f, 0x1160 },   { 0x17b4, 0x17b5 }, { 0x180b, 0x180f },
        { 0x2065, 0x2065 }, { 0x3164, 0x3164 },   { 0xfe00, 0xfe0f }, { 0xffa0, 0xffa0 },
        { 0xfff0, 0xfff8 }, { 0xe0000, 0xe0fff },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (c >= ranges[i][0] && c <= ranges[i][1])
            return TRUE;
    }
    return g_unichar_type(c) == G_UNICODE_FORMAT;
}

static char *without_ignorable(const char *name)
{
    GString *rest = g_string_new(NULL);

    for (const char *c = name; *c != '\0'; c = g_utf8_next_char(c)) {
        if (!is_ignorable(g_utf8_get_char(c)))
            g_string_append_len(rest, c, g_utf8_next_char(c) - c);
    }
    return g_string_free(rest, FALSE);
}

static gboolean passes_for_dots(const char *name)
{
    g_autofree char *rest =
        !g_str_is_ascii(name) && g_utf8_validate(name, -1, NULL) ? without_ignorable(name) : NULL;

    return g_strcmp0(rest, ".") == 0 || g_strcmp0(rest, "..") == 0;
}

/* Windows file systems also open ".git" by its short name, or with a stream suffix. */
static gboolean is_git_name(const char *folded)
{
    gsize length = strcspn(folded, ":\\");

    while (length > 0 && (folded[length - 1] == '.' || folded[length - 1] == ' '))
        length--;
    return (length == 4 && strncmp(folded, ".git", length) == 0) ||
           (length == 5 && strncmp(folded, "git~1", length) == 0);
}

gboolean cordon_change_path_enters_git(const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);

    for (guint i = 0; names[i] != NULL; i++) {
        g_autofree char *folded = cordon_change_path_fold(names[i]);

        if (is_git_name(folded))
            return TRUE;
    }
    return FALSE;
}

static const char *find_fault(const char *path)
{
    if (!cordon_change_path_is_plain(path))
        return "it is not a plain path inside the project";
    if (strlen(path) >= PATH_MAX)
        return "it is too long";

    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (guint i = 0; names[i] != NULL; i++) {
        g_autofree char *folded = cordon_change_path_fold(names[i]);

        if (i == CORDON_CHANGE_DEPTH_MAX)
            return "it is more than " G_STRINGIFY(CORDON_CHANGE_DEPTH_MAX) " names deep";
        if (strlen(names[i]) > NAME_MAX)
            return "a name in it is longer than " G_STRINGIFY(NAME_MAX) " bytes";
        if (passes_for_dots(names[i]))
            return "some file systems take a name in it for . or ..";
        if (is_git_name(folded))
            return "git's own files never come back";
    }
    return NULL;
}

gboolean cordon_change_path_check(const char *path, GError **error)
{
    const char *fault = find_fault(path);
    if (fault == NULL)
        return TRUE;

    g_autofree char *start = g_strndup(path, 200);
    g_autofree char *shown = cordon_text_escape(start);
    return cordon_fail(error, "\"%s\" cannot be a change: %s", shown, fault);
}

static void append_folded(GString *out, const char *name)
{
    gsize start = out->len;
    g_autofree char *folded = NULL;

    if (!g_str_is_ascii(name) && g_utf8_validate(name, -1, NULL)) {
        /* Upper case first: only that brings the dotless i together with i. */
        g_autofree char *visible = without_ignorable(name);
        g_autofree char *normal = g_utf8_normalize(visible, -1, G_NORMALIZE_NFKD);

        for (const char *c = normal; *c != '\0'; c = g_utf8_next_char(c)) {
            gunichar character = g_utf8_get_char(c);
            if (character != '/')
                g_string_append_unichar(out, g_unichar_toupper(character));
        }
        folded = g_utf8_casefold(out->str + start, -1);
        g_string_truncate(out, start);
    } else {
        folded = g_ascii_strdown(name, -1);
    }

    gsize length = strlen(folded);
    while (length > 0 && (folded[length - 1] == '.' || folded[length - 1] == ' '))
        length--;
    g_string_append_len(out, length > 0 ? folded : name, length > 0 ? (gssize)length : -1);
}

char *cordon_change_path_fold(const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    GString *folded = g_string_new(NULL);

    for (guint i = 0; names[i] != NULL; i++) {
        if (i > 0)
            g_string_append_c(folded, '/');
        append_folded(folded, names[i]);
    }
    return g_string_free(folded, FALSE);
}

gboolean cordon_change_path_ascend(char *path)
{
    char *slash = strrchr(path, '/');

    if (*path == '\0')
        return FALSE;
    *(slash != NULL ? slash : path) = '\0';
    return TRUE;
}

char *cordon_change_path_parent(const char *path)
{
    char *parent = g_strdup(path);

    cordon_change_path_ascend(parent);
    return parent;
}

const char *cordon_change_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash != NULL ? slash + 1 : path;
}

char *cordon_change_path_join(const char *folder, const char *name)
{
    return g_strconcat(folder, *folder != '\0' && *name != '\0' ? "/" : "", name, NULL);
}

CordonGlobs *cordon_change_globs_new(const char *const *globs)
{
    CordonGlobs *list = cordon_globs_new();

    for (; globs != NULL && *globs != NULL; globs++) {
        /* Whoever approves the .envrc that they read has not read another, deeper down. */
        g_autofree char *glob = g_strconcat(**globs == '*' ? "" : "/", *globs, NULL);

        cordon_globs_add(list, glob, FALSE);
    }
    return list;
}

GHashTable *cordon_change_path_table(GDestroyNotify free_value)
{
    return g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, free_value);
}
