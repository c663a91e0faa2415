#include "control/host-locale.h"

#include "base/file.h"
#include "base/json.h"

#include <fcntl.h>

#define SYSTEM_ZONE "/etc/localtime"
#define ZONES "zoneinfo/"
#define ZONE_NAME "\\A[\\w+-]{1,40}(/[\\w+-]{1,40}){0,3}\\z"
#define ZONE_MAX ((gsize)16 * 1024)

static gboolean is_like(const char *pattern, const char *text)
{
    return text != NULL && g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* The file that the C library would read. */
static char *zone_file(void)
{
    const char *zone = g_getenv("TZ"), *folder = g_getenv("TZDIR");

    if (zone == NULL)
        return g_strdup(SYSTEM_ZONE);
    zone += zone[0] == ':';
    if (g_path_is_absolute(zone))
        return g_strdup(zone);
    return g_build_filename(folder != NULL && folder[0] != '\0' ? folder : "/usr/share/" ZONES,
                            zone[0] != '\0' ? zone : "UTC", NULL);
}

static const char *name_in_path(const char *path)
{
    const char *zones = path != NULL ? g_strrstr(path, ZONES) : NULL;

    return zones != NULL ? zones + strlen(ZONES) : NULL;
}

/* Node.js and Java go by the name, and not by the data. */
static char *zone_name(const char *file)
{
    g_autofree char *target = g_file_read_link(file, NULL), *noted = NULL;

    if (g_str_equal(file, SYSTEM_ZONE) && g_file_get_contents("/etc/timezone", &noted, NULL, NULL))
        g_strstrip(noted);

    const char *const names[] = { name_in_path(file), g_getenv("TZ"), name_in_path(target), noted };
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        if (is_like(ZONE_NAME, names[i]))
            return g_strdup(names[i]);
    }
    return g_strdup("Host");
}

static json_t *locale_variables(void)
{
    g_auto(GStrv) environment = g_get_environ();
    json_t *variables = json_array();

    for (char **entry = environment; *entry != NULL; entry++) {
        if ((g_str_has_prefix(*entry, "LANG=") || g_str_has_prefix(*entry, "LC_")) &&
            is_like("\\A(LANG|LC_(ALL|CTYPE|NUMERIC|TIME|COLLATE|MONETARY|MESSAGES|PAPER|NAME|"
                    "ADDRESS|TELEPHONE|MEASUREMENT|IDENTIFICATION))=[A-Za-z][\\w.@-]{0,63}\\z",
                    *entry))
            json_array_append_new(variables, json_string(*entry));
    }
    return variables;
}

json_t *cordon_host_locale_describe(void)
{
    g_autofree char *file = zone_file();
    g_autofree char *name = g_file_test(file, G_FILE_TEST_IS_REGULAR) ? zone_name(file) : NULL;

    return json_pack("{ss* so so}", "zone", name, "zone_file", cordon_json_from_bytes(file),
                     "variables", locale_variables());
}

GBytes *cordon_host_locale_read_zone(const json_t *locale)
{
    if (cordon_json_string(locale, "zone") == NULL)
        return NULL;

    g_autofree char *file = cordon_json_to_bytes(json_object_get(locale, "zone_file"));
    cordon_autofd int fd = file != NULL ? open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    g_autoptr(GBytes) data = fd >= 0 ? cordon_read_all(fd, ZONE_MAX) : NULL;

    /* Whatever else TZ may point at is not for the guest to see. */
    if (data == NULL || g_bytes_get_size(data) < 4 ||
        memcmp(g_bytes_get_data(data, NULL), "TZif", 4) != 0)
        return NULL;
    return g_steal_pointer(&data);
}

char *cordon_host_locale_zone_override(const json_t *locale)
{
    g_autofree char *file = zone_file();

    if (!g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return g_strdup(g_getenv("TZ"));

    g_autofree char *name = zone_name(file);
    return g_strcmp0(name, cordon_json_string(locale, "zone")) != 0 ? g_steal_pointer(&name) : NULL;
}
