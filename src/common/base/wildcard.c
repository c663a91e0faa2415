/*
 * Bytes are compared, as git does, whatever the locale. Only the latest "*" and the latest "**"
 * are ever retried, so a hostile pattern cannot take exponential time.
 *
 * Two things match here that git passes over, so that a pasted path means that path: a name that
 * is spelled exactly as in the pattern, such as "[id].js", and a "[" that is never closed.
 */
#include "base/wildcard.h"

#include <string.h>

/* Where to go on from after a mismatch, with a wildcard taking more of the path. */
typedef struct {
    const char *pattern, *path;
} Retry;

/* Returns: the length of the "[:name:]" that @set starts with, or 0. */
static gsize read_class(const char *set, guchar byte, gboolean *found)
{
    static const struct {
        const char *name;
        guint16 kinds;
        const char *more;
    } classes[] = {
        { "[:alnum:]", G_ASCII_ALNUM, "" }, { "[:alpha:]", G_ASCII_ALPHA, "" },
        { "[:blank:]", 0, " \t" },          { "[:cntrl:]", G_ASCII_CNTRL, "" },
        { "[:digit:]", G_ASCII_DIGIT, "" }, { "[:graph:]", G_ASCII_GRAPH, "" },
        { "[:lower:]", G_ASCII_LOWER, "" }, { "[:print:]", G_ASCII_PRINT, "" },
        { "[:punct:]", G_ASCII_PUNCT, "" }, { "[:space:]", 0, " \t\n\r" },
        { "[:upper:]", G_ASCII_UPPER, "" }, { "[:xdigit:]", G_ASCII_XDIGIT, "" },
    };

    for (gsize i = 0; *set == '[' && i < G_N_ELEMENTS(classes); i++) {
        gsize length = strlen(classes[i].name);

        if (strncmp(set, classes[i].name, length) == 0) {
            *found |= (g_ascii_table[byte] & classes[i].kinds) || strchr(classes[i].more, byte);
            return length;
        }
    }
    return 0;
}

static guchar read_byte(const char **pattern)
{
    if (**pattern == '\\' && (*pattern)[1] != '\0')
        ++*pattern;
    return (guchar)(*pattern)++[0];
}

/* @set follows a "[". Returns: what follows its "]", or NULL if it has none. */
static const char *read_set(const char *set, guchar byte, gboolean *holds)
{
    gboolean negated = *set == '!' || *set == '^', found = FALSE;
    const char *first = set + negated;

    for (set = first; *set != '\0' && (*set != ']' || set == first);) {
        gsize length = read_class(set, byte, &found);

        set += length;
        if (length > 0)
            continue;
        guchar low = read_byte(&set), high = low;

        if (set[0] == '-' && set[1] != ']' && set[1] != '\0') {
            set++;
            high = read_byte(&set);
        }
        found |= byte == low || (byte > low && byte <= high);
    }
    *holds = found != negated && byte != '/';
    return *set == ']' ? set + 1 : NULL;
}

/* Returns: the rest of @pattern if its first element, not a star, matches @byte; else NULL. */
static const char *match_byte(const char *pattern, guchar byte)
{
    gboolean holds;
    const char *rest;

    if (*pattern == '\0' || byte == '\0')
        return NULL;
    if (*pattern == '?')
        return byte != '/' ? pattern + 1 : NULL;
    if (*pattern == '[' && (rest = read_set(pattern + 1, byte, &holds)) != NULL)
        return holds ? rest : NULL;
    return read_byte(&pattern) == byte ? pattern : NULL;
}

static gboolean ends_name(char byte)
{
    return byte == '\0' || byte == '/';
}

/* Returns: the length of the first name if both spell it alike, else 0. */
static gsize same_name(const char *pattern, const char *path)
{
    gsize length = 0;

    while (!ends_name(path[length]) && pattern[length] == path[length])
        length++;
    return ends_name(path[length]) && ends_name(pattern[length]) ? length : 0;
}

static gboolean match(const char *pattern, const char *path, gboolean beneath)
{
    const char *start = pattern, *next;
    Retry star = { 0 }, deep = { 0 };

    for (;;) {
        gboolean new_name = pattern == start || pattern[-1] == '/';
        gsize stars = *pattern == '*' ? strspn(pattern, "*") : 0, same;

        if (new_name && stars > 1 && ends_name(pattern[stars])) {
            if (pattern[stars] == '\0')
                return TRUE;
            pattern += stars + 1;
            deep = (Retry){ pattern, path };
            star.pattern = NULL;
        } else if (new_name && (same = same_name(pattern, path)) > 0) {
            pattern += same;
            path += same;
        } else if (stars > 0) {
            pattern += stars;
            star = (Retry){ pattern, path };
        } else if (*pattern == '\0' &&
                   (*path == '\0' ||
                    (beneath && (*path == '/' || (new_name && pattern > start))))) {
            return TRUE;
        } else if ((next = match_byte(pattern, (guchar)*path)) != NULL) {
            pattern = next;
            if (*path++ == '/')
                star.pattern = NULL;
        } else if (star.pattern != NULL && !ends_name(*star.path)) {
            pattern = star.pattern;
            path = ++star.path;
        } else if (deep.pattern != NULL && (next = strchr(deep.path, '/')) != NULL) {
            pattern = deep.pattern;
            path = deep.path = next + 1;
            star.pattern = NULL;
        } else {
            return FALSE;
        }
    }
}

gboolean cordon_wildcard_match(const char *pattern, const char *path)
{
    return match(pattern, path, FALSE);
}

gboolean cordon_wildcard_cover(const char *pattern, const char *path)
{
    return match(pattern, path, TRUE);
}

static guint64 bit_of(char byte)
{
    return (guint64)1 << (guchar)byte % 64;
}

guint64 cordon_wildcard_needs(const char *pattern)
{
    guint64 bits = 0;

    for (; *pattern != '\0' && *pattern != '['; pattern++)
        bits |= strchr(CORDON_WILDCARD_SPECIALS "/", *pattern) == NULL ? bit_of(*pattern) : 0;
    return bits;
}

guint64 cordon_wildcard_has(const char *path)
{
    guint64 bits = 0;

    for (; *path != '\0'; path++)
        bits |= bit_of(*path);
    return bits;
}

char *cordon_wildcard_quote(const char *path)
{
    GString *pattern = g_string_new(NULL);

    for (; *path != '\0'; path++) {
        if (strchr(CORDON_WILDCARD_SPECIALS, *path) != NULL)
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *path);
    }
    return g_string_free(pattern, FALSE);
}
