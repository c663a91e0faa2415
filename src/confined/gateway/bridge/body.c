#include "gateway/bridge/body.h"

#include "base/error.h"
#include "base/json.h"

#include <string.h>

/* A parsed value costs up to a hundred times its text, so values are bounded as well as bytes. */
enum {
    VALUES_MAX = 200000
};

/* Never too low: each value but the first follows one of these bytes, outside a string. */
static gsize count_values(const char *bytes, gsize size)
{
    gboolean quoted = FALSE;
    gsize count = 0;

    for (gsize i = 0; i < size; i++) {
        if (bytes[i] == '\\')
            i++;
        else if (bytes[i] == '"')
            quoted = !quoted;
        else if (!quoted)
            count += bytes[i] == ',' || bytes[i] == '[' || bytes[i] == '{';
    }
    return count;
}

enum {
    ESCAPE_SIZE = sizeof "\\ud83d" - 1
};

/* Whether @at has the escape of a surrogate whose second digit is one of @digits. */
static gboolean is_surrogate(const char *at, const char *end, const char *digits)
{
    return end - at >= ESCAPE_SIZE && at[0] == '\\' && at[1] == 'u' &&
           g_ascii_tolower(at[2]) == 'd' && g_ascii_isxdigit(at[3]) &&
           strchr(digits, g_ascii_tolower(at[3])) && g_ascii_isxdigit(at[4]) &&
           g_ascii_isxdigit(at[5]);
}

/* Returns: a copy with U+FFFD for each half of a surrogate pair that stands alone, or NULL. */
static GBytes *mend(const char *bytes, gsize size)
{
    char *mended = NULL;

    for (gsize i = 0; i < size; i++) {
        const char *at = bytes + i, *end = bytes + size;

        if (is_surrogate(at, end, "89ab") && is_surrogate(at + ESCAPE_SIZE, end, "cdef")) {
            i += 2 * ESCAPE_SIZE - 1;
        } else if (is_surrogate(at, end, "89abcdef")) {
            mended = mended ? mended : g_memdup2(bytes, size);
            memcpy(mended + i, "\\ufffd", ESCAPE_SIZE);
        } else if (*at == '\\') {
            i++;
        }
    }
    return mended ? g_bytes_new_take(mended, size) : NULL;
}

json_t *cordon_body_parse(const char *bytes, gsize size, gboolean inexact, GBytes **as_read,
                          GError **error)
{
    gsize flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | (inexact ? JSON_DECODE_INT_AS_REAL : 0);
    json_error_t problem;

    if (size > CORDON_MODEL_BODY_MAX || count_values(bytes, size) > VALUES_MAX) {
        cordon_fail(error, "the body is too large");
        return NULL;
    }

    g_autoptr(GBytes) mended = mend(bytes, size);
    const char *text = mended ? g_bytes_get_data(mended, NULL) : bytes;
    g_autoptr(json_t) body = json_loadb(text ? text : "", size, flags, &problem);
    if (json_is_object(body)) {
        if (as_read)
            *as_read = g_steal_pointer(&mended);
        return g_steal_pointer(&body);
    }
    if (body) {
        cordon_fail(error, "the body is not a JSON object");
        return NULL;
    }
    /* jansson goes on to quote the body, and this message reaches the record. */
    const char *quote = strstr(problem.text, " near ");
    cordon_fail(error, "the body is not valid JSON: %.*s at byte %d",
                quote ? (int)(quote - problem.text) : JSON_ERROR_TEXT_LENGTH, problem.text,
                problem.position);
    return NULL;
}

GBytes *cordon_body_write(const json_t *value)
{
    /* With jansson's 17 digits, 0.7 in a tool's schema would reach the prompt as 0.6999... */
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));

    /* The largest double, which some schemas give as a maximum, would round up to an overflow. */
    if (text && strstr(text, "1.79769313486232e308")) {
        free(text);
        text = json_dumps(value, JSON_COMPACT);
    }
    if (!text)
        g_error("out of memory");
    return g_bytes_new_with_free_func(text, strlen(text), free, text);
}

const char *cordon_body_text(const json_t *value)
{
    const char *text = json_string_value(value);

    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

gboolean cordon_body_is_inline(const json_t *value)
{
    const char *text = cordon_body_text(value);

    return text && strncmp(text, "data:", strlen("data:")) == 0;
}
