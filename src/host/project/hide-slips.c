#include "project/hide-slips.h"

#include <string.h>

#include "base/process.h"
#include "base/text.h"

/* Among shorter names, too many are one letter apart. */
#define TYPO_LENGTH_MIN 5

static gboolean has_hidden_character(const char *pattern)
{
    if (!g_utf8_validate(pattern, -1, NULL))
        return FALSE;
    for (const char *at = pattern; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (cordon_text_is_hidden(character) || (character != ' ' && g_unichar_isspace(character)))
            return TRUE;
    }
    return FALSE;
}

static gboolean starts_with_any(const char *pattern, const char *const *starts)
{
    while (*starts != NULL && !g_str_has_prefix(pattern, *starts))
        starts++;
    return *starts != NULL;
}

static gboolean has_quotes(const char *pattern)
{
    const char *const *quotes = CORDON_STRV("\"", "'", "`", "\u201c", "\u201d", "\u201e", "\u2018",
                                            "\u2019", "\u201a", "\u00ab", "\u00bb", "\u00b4");

    for (gsize i = 0; quotes[i] != NULL; i++) {
        if (g_str_has_prefix(pattern, quotes[i]) || g_str_has_suffix(pattern, quotes[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_idle_backslash(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '\\')) != NULL; at += 2) {
        if (at[1] == '\0' || strchr("*?[] #!,;|{}$^-\"'", at[1]) == NULL)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_braces(const char *pattern)
{
    const char *open = strchr(pattern, '{');

    return open != NULL && (open == pattern || open[-1] != '\\') && strchr(open, ',') != NULL;
}

static gboolean has_open_bracket(const char *pattern)
{
    const char *open = strrchr(pattern, '[');

    return open != NULL && (open == pattern || open[-1] != '\\') && strchr(open, ']') == NULL;
}

const char *cordon_slip_find(const char *pattern)
{
    g_autofree char *framed = g_strconcat("/", pattern, "/", NULL);

    if (has_hidden_character(pattern))
        return "it holds a control or invisible character; retype it, with / between folders";
    if (has_quotes(pattern))
        return "the quotes are part of the pattern; remove them, or use straight ones";
    if (pattern[0] == '^' || g_str_has_suffix(pattern, "$") || strstr(pattern, ".*\\.") != NULL)
        return "patterns are those of .gitignore, not regular expressions; write them as in *.pem";
    if (has_idle_backslash(pattern))
        return "a backslash is an escape; write / between folders";
    if (pattern[0] == '!')
        return "hide has no exceptions; name only what is to stay out";
    if (has_braces(pattern))
        return "braces are not expanded; give each pattern an entry of its own";
    if (has_open_bracket(pattern))
        return "a [ is not closed; close it, or write \\[ for one in a name";
    if (starts_with_any(pattern, CORDON_STRV("- ", "* ", "\u2022", "\u2013", "\u2014")))
        return "the bullet is part of the pattern; remove it, or write a YAML list";
    if (strstr(pattern, " # ") != NULL)
        return "the comment is part of the pattern; give it a line of its own";
    if (starts_with_any(pattern, CORDON_STRV("$HOME", "$PWD", "${", "$(")))
        return "variables are not expanded; write the path from the project's root";
    if (strstr(framed, "/../") != NULL)
        return "\"..\" is not followed; write the path from the root of the project, or of its "
               "--ro folder";
    if (pattern[strspn(pattern, "./ ")] == '\0')
        return "it names no file; write * for all of them";
    return NULL;
}

/* A list may also come in brackets, with quotes or with dashes. */
static char *unwrap(const char *entry)
{
    const char *start = entry + strspn(entry, " -\"'");
    gsize length = strlen(start);

    while (length > 0 && strchr(" \"'", start[length - 1]) != NULL)
        length--;
    return g_strndup(start, length);
}

char **cordon_slip_split(const char *pattern, const char *separators)
{
    gsize wrapped = pattern[0] == '[' && g_str_has_suffix(pattern, "]");
    g_autoptr(GString) text = g_string_new_len(pattern + wrapped, strlen(pattern) - 2 * wrapped);
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();

    g_string_replace(text, "\uff0c", ",", 0);
    g_string_replace(text, "\u3001", ",", 0);
    for (gsize start = 0, i = 0; i <= text->len; i++) {
        if (text->str[i] == '\\' && i + 1 < text->len) {
            i++;
        } else if (strchr(separators, text->str[i]) != NULL) {
            g_autofree char *piece = g_strndup(text->str + start, i - start);
            g_autofree char *entry = unwrap(piece);

            if (entry[0] != '\0')
                g_strv_builder_add(entries, entry);
            start = i + 1;
        }
    }
    return g_strv_builder_end(entries);
}

gboolean cordon_slip_is_typo(const char *typed, const char *name)
{
    if (strnlen(name, TYPO_LENGTH_MIN) < TYPO_LENGTH_MIN)
        return FALSE;
    while (*typed != '\0' && *typed == *name) {
        typed++;
        name++;
    }
    /* Numbered files are alike on purpose. */
    if (*typed == *name || g_ascii_isdigit(*typed) || g_ascii_isdigit(*name))
        return FALSE;
    if ((*typed != '\0' && g_str_equal(typed + 1, name)) ||
        (*name != '\0' && g_str_equal(typed, name + 1)))
        return TRUE;
    return *typed != '\0' && *name != '\0' &&
           (g_str_equal(typed + 1, name + 1) ||
            (typed[0] == name[1] && typed[1] == name[0] && g_str_equal(typed + 2, name + 2)));
}
