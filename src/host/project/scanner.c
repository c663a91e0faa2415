/*
 * Every pattern starts with fixed text. One pass looks for that, and a regular expression runs only
 * where it is found and sees only a short window, so time is linear in the input whatever it holds.
 */
#include "project/scanner.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"

#define WINDOW 1024
#define CHUNK (128 * 1024)
#define OVERLAP (4 * WINDOW) /* a window and the bytes before it, in UTF-16 too */
#define SNIFFED 8000         /* as git does, to tell text from binary */

typedef struct {
    const char *what, *pattern;
    gsize fixed;   /* how much of @pattern is plain text */
    GRegex *regex; /* compiled when first needed: most starts need none */
} Rule;

struct CordonScanner {
    GStrv lines; /* owns the rules' strings */
    GArray *rules;
    char *edition;
    guint8 starts[256][256]; /* whether some pattern starts with these two bytes */
};

typedef enum {
    BINARY,
    NARROW,
    WIDE, /* UTF-16, as Windows tools write it */
} Encoding;

static void rule_clear(gpointer rule)
{
    g_clear_pointer(&((Rule *)rule)->regex, g_regex_unref);
}

static gboolean add_rule(CordonScanner *scanner, const char *what, const char *pattern)
{
    Rule rule = { what, pattern, strcspn(pattern, "\\[(.|?*+{^$"), NULL };

    if (what == NULL || rule.fixed < 2 || strspn(pattern + rule.fixed, "|?*{") > 0)
        return FALSE;
    scanner->starts[(guint8)pattern[0]][(guint8)pattern[1]] = TRUE;
    g_array_append_val(scanner->rules, rule);
    return TRUE;
}

CordonScanner *cordon_scanner_load(GError **error)
{
    g_autofree char *file = cordon_data_path("tokens.txt"), *text = NULL;
    const char *what = NULL;

    if (!g_file_get_contents(file, &text, NULL, error))
        return NULL;
    g_autoptr(CordonScanner) scanner = g_new0(CordonScanner, 1);

    scanner->lines = g_strsplit(text, "\n", -1);
    scanner->edition = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    scanner->rules = g_array_new(FALSE, FALSE, sizeof(Rule));
    g_array_set_clear_func(scanner->rules, rule_clear);
    for (guint i = 0; scanner->lines[i] != NULL; i++) {
        const char *line = scanner->lines[i];

        if (line[0] == '\0' || line[0] == '#')
            continue;
        if (line[0] != ' ') {
            what = line;
        } else if (!add_rule(scanner, what, line + strspn(line, " "))) {
            cordon_fail(error, "%s:%u: a pattern needs a heading, and two fixed characters first",
                        file, i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&scanner);
}

void cordon_scanner_free(CordonScanner *scanner)
{
    g_array_unref(scanner->rules);
    g_strfreev(scanner->lines);
    g_free(scanner->edition);
    g_free(scanner);
}

const char *cordon_scanner_edition(const CordonScanner *scanner)
{
    return scanner->edition;
}

/* Manuals show a token's shape with filler that chance would not put in a real one. */
static gboolean is_placeholder(const char *token)
{
    g_autofree char *lower = g_ascii_strdown(token, -1);

    return strstr(lower, "example") != NULL || strstr(lower, "xxxxxxxx") != NULL;
}

/* All keys of one kind may begin alike, so more than the match is compared: up to the key's end. */
static gsize secret_length(const char *text, gsize size, gsize matched)
{
    gboolean armoured = text[0] == '-', encoded = memcmp(text, "LS0t", MIN(size, 4)) == 0;
    const char *ending = armoured ? "END " : "\n";
    const char *end = memmem(text + matched, size - matched, ending, strlen(ending));

    return !armoured && !encoded ? matched : end ? (gsize)(end - text) : size;
}

/* @known (nullable) is a text whose secrets do not count. */
static gboolean matches(Rule *rule, const char *text, gsize size, const GString *known)
{
    g_autoptr(GMatchInfo) match = NULL;

    if (size < rule->fixed || memcmp(text, rule->pattern, rule->fixed) != 0)
        return FALSE;
    if (rule->regex == NULL)
        rule->regex = g_regex_new(rule->pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    /* A pattern that is broken withholds too much, not too little. */
    if (rule->regex == NULL)
        return TRUE;
    if (!g_regex_match_full(rule->regex, text, (gssize)MIN(size, WINDOW), 0, 0, &match, NULL))
        return FALSE;
    g_autofree char *token = g_match_info_fetch(match, 0);

    return !is_placeholder(token) &&
           (known == NULL || memmem(known->str, known->len, text,
                                    secret_length(text, MIN(size, WINDOW), strlen(token))) == NULL);
}

/* The "n" of a quoted "\n" is not part of the next word. */
static gboolean is_within_word(const char *text, gsize at)
{
    return at > 0 && g_ascii_isalnum(text[at]) && g_ascii_isalnum(text[at - 1]) &&
           !(at > 1 && text[at - 2] == '\\');
}

/* Tries each position but the first @before and the last @after, which are only context. */
static const char *search(CordonScanner *scanner, const char *text, gsize size, gsize before,
                          gsize after, const GString *known)
{
    for (gsize at = before; at + MAX(after, 1) < size; at++) {
        if (!scanner->starts[(guint8)text[at]][(guint8)text[at + 1]] || is_within_word(text, at))
            continue;
        for (guint i = 0; i < scanner->rules->len; i++) {
            Rule *rule = &g_array_index(scanner->rules, Rule, i);

            if (rule->pattern[0] == text[at] && matches(rule, text + at, size - at, known))
                return rule->what;
        }
    }
    return NULL;
}

static Encoding sniff(const char *start, gsize size)
{
    if (size < 2)
        return BINARY;
    if (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0)
        return WIDE;
    return memchr(start, '\0', MIN(size, SNIFFED)) != NULL ? BINARY : NARROW;
}

static const char *search_as(CordonScanner *scanner, Encoding encoding, const char *bytes,
                             gsize size, gsize before, gsize after)
{
    if (encoding != WIDE)
        return encoding == NARROW ? search(scanner, bytes, size, before, after, NULL) : NULL;
    g_autofree char *narrow = g_malloc(size);
    gsize length = 0;

    for (gsize i = 0; i < size; i++) {
        if (bytes[i] != '\0')
            narrow[length++] = bytes[i];
    }
    return search(scanner, narrow, length, before, after, NULL);
}

const char *cordon_scanner_find(CordonScanner *scanner, const char *bytes, gsize size)
{
    return search_as(scanner, sniff(bytes, size), bytes, size, 0, 0);
}

/* Git may convert line endings and UTF-16 between a blob and its file. */
static GString *plain_text(GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    GString *text = g_string_sized_new(size);

    for (gsize i = 0; i < size; i++) {
        if (data[i] != '\0' && data[i] != '\r')
            g_string_append_c(text, data[i]);
    }
    return text;
}

const char *cordon_scanner_find_new(CordonScanner *scanner, GBytes *now, GBytes *old)
{
    g_autoptr(GString) text = plain_text(now), known = plain_text(old);

    return search(scanner, text->str, text->len, 0, 0, known);
}

static gssize read_at(int fd, char *buffer, gsize size, guint64 offset)
{
    gsize done = 0;

    while (done < size) {
        gssize count = pread(fd, buffer + done, size - done, (off_t)(offset + done));

        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += (gsize)MAX(count, 0);
    }
    return (gssize)done;
}

gboolean cordon_scanner_read(CordonScanner *scanner, int fd, guint64 offset, guint64 size,
                             const char **found)
{
    g_autofree char *buffer = g_malloc(MIN(size, CHUNK) + 1);
    Encoding encoding = BINARY;

    for (guint64 done = 0;; done += CHUNK - OVERLAP) {
        gssize count = read_at(fd, buffer, MIN(size - done, CHUNK), offset + done);
        gboolean more = count == CHUNK;

        if (count < 0)
            return FALSE;
        if (done == 0)
            encoding = sniff(buffer, (gsize)count);
        *found =
            search_as(scanner, encoding, buffer, (gsize)count, done > 0 ? 2 : 0, more ? WINDOW : 0);
        if (*found != NULL || !more || encoding == BINARY)
            return TRUE;
    }
}
