/*
 * What JSON lacks is blanked out, so that lines stay where they are, and jansson parses the rest.
 *
 * json-c would take comments as they stand, but it misses the end of one that closes with two
 * stars and silently drops the members that follow. It also exports some of jansson's names.
 */
#include "base/jsonc.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

/* A match can start only outside a string. One that is left open ends with its line. */
#define OUTSIDE_STRINGS "\"(?:[^\"\\\\\\n]++|\\\\.)*+\"?(*SKIP)(*FAIL)|"
#define COMMENT "//[^\\r\\n]*+|/\\*(?:[^*]++|\\*(?!/))*+(?:\\*/|(*COMMIT)(*FAIL))"
#define TRAILING_COMMA "[\\[{,]\\s*+(?=,),(*SKIP)(*FAIL)|,(?=\\s*+[\\]}])"

static gboolean blank(const char *pattern, char *text, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *original = g_strdup(text);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) failure = NULL;
    int start, end;

    for (gboolean found = g_regex_match_full(regex, original, -1, 0, 0, &match, &failure); found;
         found = g_match_info_next(match, &failure)) {
        for (g_match_info_fetch_pos(match, 0, &start, &end); start < end; start++)
            text[start] = text[start] == '\n' ? '\n' : ' ';
    }
    return !failure || cordon_fail(error, "a string or comment in it is too long");
}

static char *from_utf16(const guint8 *bytes, gsize size, gboolean big_endian)
{
    g_autofree gunichar2 *units = g_new(gunichar2, size / 2 + 1);

    for (gsize i = 0; i < size / 2; i++) {
        units[i] = (gunichar2)(bytes[2 * i + !big_endian] << 8 | bytes[2 * i + big_endian]);
        if (units[i] == 0)
            return NULL;
    }
    return size % 2 == 0 ? g_utf16_to_utf8(units, (glong)size / 2, NULL, NULL, NULL) : NULL;
}

/* Returns: NULL for what is not text. */
static char *decode(GBytes *bytes)
{
    gsize size;
    const guint8 *data = g_bytes_get_data(bytes, &size);

    if (size == 0)
        return g_strdup("");
    if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0))
        return from_utf16(data + 2, size - 2, data[0] == 0xfe);

    gsize mark = size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return memchr(data, '\0', size) ? NULL : g_strndup((const char *)data + mark, size - mark);
}

json_t *cordon_jsonc_parse(const char *name, GBytes *bytes, GError **error)
{
    g_autofree char *shown = cordon_text_escape(name), *text = decode(bytes);
    json_error_t problem;

    if (!text) {
        cordon_fail(error, "%s is not text; save it as UTF-8", shown);
        return NULL;
    }
    if (!blank(OUTSIDE_STRINGS COMMENT, text, error) ||
        !blank(OUTSIDE_STRINGS TRAILING_COMMA, text, error)) {
        g_prefix_error(error, "%s: ", shown);
        return NULL;
    }
    if (text[strspn(text, " \t\r\n")] == '\0')
        return json_object();

    g_autoptr(json_t) value = json_loads(text, JSON_DECODE_ANY, &problem);
    if (json_is_object(value))
        return g_steal_pointer(&value);

    g_autofree char *why = value ? NULL : cordon_text_escape(problem.text);
    if (why)
        cordon_fail(error, "%s:%d:%d: %s", shown, problem.line, problem.column, why);
    else
        cordon_fail(error, "%s: expected an object, as in {\"key\": \"value\"}", shown);
    return NULL;
}
