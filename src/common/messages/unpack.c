#include "messages/unpack.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

#define FILE_NAMES \
    "\\A(disk-[0-9]{1,2}|feature\\.json|" \
    "kernel/(vmlinuz|modules\\.erofs|release|apt-sources|npm-registry|" \
    "yarn-hosts|maven-repository|" \
    "boot/[0-9]{1,9}-[A-Za-z0-9_-]{1,200}\\.ko(\\.xz|\\.zst|\\.gz)?))\\z"

#define POOL_PATH "\\A[a-z]+(/[A-Za-z0-9][A-Za-z0-9+._~-]{0,200}){1,8}\\z"
#define WANTED_MAX ((guint64)2 << 30)

static gboolean fail_malformed(GError **error)
{
    g_set_error_literal(error, CORDON_ERROR, CORDON_ERROR_PROTOCOL,
                        "cordon-unpack handed back something malformed, and none of it was used");
    return FALSE;
}

static char *show(const char *text, gsize most)
{
    g_autofree char *start = g_strndup(text, most);

    return text != NULL ? cordon_text_escape(start) : NULL;
}

static gboolean read_number(const json_t *value, guint64 most, guint64 *number)
{
    *number = (guint64)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0 && *number <= most;
}

static gboolean read_files(GArray *files, json_t *listed, guint64 spool_size, GError **error)
{
    guint64 left = spool_size;
    const char *name;
    json_t *slice;

    if (json_object_size(listed) > CORDON_UNPACK_ITEMS_MAX)
        return fail_malformed(error);
    json_object_foreach (listed, name, slice) {
        g_autofree char *shown = show(name, 80);
        CordonUnpackedFile file;

        if (!g_regex_match_simple(FILE_NAMES, name, 0, 0))
            return cordon_fail(error, "it holds an unexpected file, \"%s\"", shown);
        if (!read_number(json_array_get(slice, 0), spool_size, &file.offset) ||
            !read_number(json_array_get(slice, 1), spool_size - file.offset, &file.size))
            return fail_malformed(error);
        /* Links in an archive could have one large file copied thousands of times. */
        if (file.size > left)
            return cordon_fail(error, "it lists the same bytes as several files");
        left -= file.size;
        file.name = g_strdup(name);
        g_array_append_val(files, file);
    }
    return TRUE;
}

static gboolean matches(const char *pattern, const char *text)
{
    return text != NULL && g_regex_match_simple(pattern, text, 0, 0);
}

static gboolean read_wanted(GArray *wanted, const json_t *list, GError **error)
{
    guint64 left = WANTED_MAX, archive, size;

    if (json_array_size(list) > CORDON_UNPACK_ITEMS_MAX)
        return fail_malformed(error);
    for (gsize i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *path = json_string_value(json_array_get(item, 1));
        const char *digest = json_string_value(json_array_get(item, 2));
        g_autofree char *shown = show(path != NULL ? path : "", 100);

        if (!read_number(json_array_get(item, 0), CORDON_DEBIAN_ARCHIVES - 1, &archive))
            return fail_malformed(error);
        if (!matches(POOL_PATH, path) || !matches("\\A[0-9a-f]{64}\\z", digest) ||
            !read_number(json_array_get(item, 3), left, &size) || size == 0)
            return cordon_fail(
                error, "the mirror's index has no usable path, digest and size for \"%s\"", shown);
        left -= size;

        CordonPoolFile file = { (CordonDebianArchive)archive, g_strdup(path), g_strdup(digest),
                                size };
        g_array_append_val(wanted, file);
    }
    return TRUE;
}

/* As in other container tools, what is not a variable is passed over, and the last value wins. */
static gboolean read_env(GStrv *env, const json_t *list, GError **error)
{
    if (json_array_size(list) > CORDON_UNPACK_ITEMS_MAX)
        return cordon_fail(error, "it sets more than %d variables", CORDON_UNPACK_ITEMS_MAX);
    *env = g_new0(char *, 1);
    for (gsize i = 0; i < json_array_size(list); i++) {
        const char *entry = json_string_value(json_array_get(list, i));
        const char *equals = entry != NULL ? strchr(entry, '=') : NULL;

        if (equals != NULL && equals != entry) {
            g_autofree char *name = g_strndup(entry, (gsize)(equals - entry));
            *env = g_environ_setenv(*env, name, equals + 1, TRUE);
        }
    }
    return TRUE;
}

static gboolean read_lines(GStrv *lines, const json_t *list, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    gsize total = 0;

    for (gsize i = 0; i < json_array_size(list); i++) {
        g_autofree char *line = cordon_json_to_bytes(json_array_get(list, i));

        if (line == NULL || strchr(line, '\n') != NULL)
            return fail_malformed(error);
        total += strlen(line) + (i > 0);
        if (total > CORDON_UNPACK_TEXT_MAX)
            return fail_malformed(error);
        g_strv_builder_add(builder, line);
    }
    *lines = g_strv_builder_end(builder);
    return TRUE;
}

static json_t *read_config(const json_t *given)
{
    static const char *const keys[] = { "user", "folder", "remote_user" };
    json_t *config = json_is_object(given) ? json_object() : NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *text = cordon_json_string(given, keys[i]);
        g_autofree char *shown = show(text, CORDON_UNPACK_TEXT_MAX / 4);

        if (text != NULL && *text != '\0' && g_str_equal(text, shown))
            json_object_set_new(config, keys[i], json_string(text));
    }
    return config;
}

static gboolean read_report(CordonUnpackReport *report, const json_t *json, guint64 spool_size,
                            GError **error)
{
    g_autofree char *why = show(cordon_json_string(json, "error"), CORDON_UNPACK_TEXT_MAX / 4);

    if (!json_is_object(json))
        return fail_malformed(error);
    if (why != NULL)
        return cordon_fail(error, "%s", why);
    report->name = show(cordon_json_string(json, "name"), CORDON_UNPACK_TEXT_MAX / 4);
    report->config = read_config(json_object_get(json, "config"));
    return read_files(report->files, json_object_get(json, "files"), spool_size, error) &&
           read_wanted(report->wanted, json_object_get(json, "wanted"), error) &&
           read_env(&report->env, json_object_get(json, "env"), error) &&
           read_lines(&report->apt, json_object_get(json, "apt"), error) &&
           read_lines(&report->npm, json_object_get(json, "npm"), error) &&
           read_lines(&report->yarn, json_object_get(json, "yarn"), error) &&
           read_lines(&report->maven, json_object_get(json, "maven"), error);
}

CordonUnpackReport *cordon_unpack_report_read(const char *bytes, gsize size, guint64 spool_size,
                                              GError **error)
{
    g_autoptr(json_t) json = size <= CORDON_UNPACK_REPORT_MAX
                                 ? json_loadb(bytes, size, JSON_REJECT_DUPLICATES, NULL)
                                 : NULL;
    g_autoptr(CordonUnpackReport) report = g_new0(CordonUnpackReport, 1);

    report->files = g_array_new(FALSE, FALSE, sizeof(CordonUnpackedFile));
    report->wanted = g_array_new(FALSE, FALSE, sizeof(CordonPoolFile));
    g_array_set_clear_func(report->wanted, (GDestroyNotify)cordon_pool_file_clear);
    return read_report(report, json, spool_size, error) ? g_steal_pointer(&report) : NULL;
}

void cordon_unpack_report_free(CordonUnpackReport *report)
{
    for (guint i = 0; i < report->files->len; i++)
        g_free(g_array_index(report->files, CordonUnpackedFile, i).name);
    g_array_unref(report->files);
    g_array_unref(report->wanted);
    g_free(report->name);
    g_strfreev(report->env);
    g_strfreev(report->apt);
    g_strfreev(report->npm);
    g_strfreev(report->yarn);
    g_strfreev(report->maven);
    json_decref(report->config);
    g_free(report);
}
