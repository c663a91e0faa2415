#include "base/json.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"

json_t *cordon_json_load(const char *path, int version, GError **error)
{
    cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GBytes) text = fd < 0 ? NULL : cordon_read_all(fd, 1 << 30);

    if (!text) {
        cordon_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(json_t) object =
        json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL);
    gint64 found = cordon_json_int(object, "version");
    if (found < 1)
        cordon_fail(error, "%s is damaged; restore or remove it", path);
    else if (found > version)
        cordon_fail(error, "%s was written by a newer cordon; upgrade to open it", path);
    else
        return g_steal_pointer(&object);
    return NULL;
}

gboolean cordon_json_save(const char *path, json_t *object, int version, GError **error)
{
    json_object_set_new(object, "version", json_integer(version));
    g_autofree char *text = json_dumps(object, JSON_COMPACT);

    if (!text)
        return cordon_fail(error, "cannot encode %s", path);
    return cordon_write_file(path, text, strlen(text), error);
}

int cordon_json_memory_file(const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);

    return text != NULL ? cordon_memory_file(text, strlen(text)) : -1;
}

json_t *cordon_json_read_memory_file(int file)
{
    g_autoptr(GBytes) text = cordon_read_all(file, G_MAXINT);

    return text != NULL ? json_loads(g_bytes_get_data(text, NULL), 0, NULL) : NULL;
}

const char *cordon_json_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

gint64 cordon_json_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

gboolean cordon_json_bool(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_true(value);
}

json_t *cordon_json_from_bytes(const char *bytes)
{
    if (!bytes)
        return json_null();

    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *valid_end = bytes; *bytes; bytes++) {
        if (bytes >= valid_end)
            g_utf8_validate(bytes, -1, &valid_end);
        if (bytes == valid_end)
            g_string_append_printf(text, "\\x%02x", (guchar)*bytes);
        else if (*bytes == '\\')
            g_string_append(text, "\\\\");
        else
            g_string_append_c(text, *bytes);
    }
    return json_string(text->str);
}

char *cordon_json_to_bytes(const json_t *string)
{
    const char *at = json_string_value(string);
    if (!at)
        return NULL;

    GString *bytes = g_string_new(NULL);
    for (; *at; at++) {
        char byte = *at;

        if (at[0] == '\\' && at[1] == '\\') {
            at++;
        } else if (at[0] == '\\' && at[1] == 'x' && g_ascii_xdigit_value(at[2]) >= 8 &&
                   g_ascii_isxdigit(at[3])) {
            byte = (char)(g_ascii_xdigit_value(at[2]) << 4 | g_ascii_xdigit_value(at[3]));
            at += 3;
        }
        g_string_append_c(bytes, byte);
    }
    return g_string_free(bytes, FALSE);
}

json_t *cordon_json_from_strv(const char *const *strings)
{
    json_t *array = json_array();

    for (; strings && *strings; strings++)
        json_array_append_new(array, cordon_json_from_bytes(*strings));
    return array;
}

char **cordon_json_to_strv(const json_t *array)
{
    char **strings = g_new0(char *, json_array_size(array) + 1);
    gsize count = 0;

    for (gsize i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            strings[count++] = cordon_json_to_bytes(json_array_get(array, i));
    return strings;
}
