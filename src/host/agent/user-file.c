#include "agent/user-file.h"

#include "agent/formats.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <string.h>

/* ~/.claude.json grows with use. */
#define SETTINGS_MAX (64u << 20)

char *cordon_user_path(const CordonProfile *profile, const char *path)
{
    for (char **moved = profile->moved; *moved != NULL; moved += 2) {
        const char *usual = moved[0], *place = moved[1] + strlen("$");
        g_autofree char *variable = g_strndup(place, strcspn(place, "/"));
        const char *value = g_getenv(variable);

        if (value == NULL || value[0] == '\0' || !cordon_path_is_within(path, usual))
            continue;

        /* A quoted ~ is left as it is by the shell. The current folder is the project's. */
        g_autofree char *whole = g_strconcat(value + (g_str_has_prefix(value, "~/") ? 2 : 0),
                                             place + strlen(variable), path + strlen(usual), NULL);
        return g_canonicalize_filename(whole, g_get_home_dir());
    }
    return g_build_filename(g_get_home_dir(), path, NULL);
}

json_t *cordon_user_file_load(const char *path, GError **error)
{
    cordon_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) bytes = fd >= 0 ? cordon_read_all(fd, SETTINGS_MAX) : NULL;

    if (bytes == NULL) {
        cordon_fail_errno(error, "cannot read %s", path);
        return NULL;
    }

    return cordon_format_parse(path, bytes, error);
}

json_t *cordon_user_settings(const CordonProfile *profile, const char *path, GError **error)
{
    g_autofree char *source = cordon_user_path(profile, path);

    return cordon_user_file_load(source, error);
}

char *cordon_user_model(const CordonProfile *profile)
{
    const char *path;
    json_t *spec, *from;
    char *model = NULL;
    gsize i;

    json_object_foreach (profile->files, path, spec) {
        const char *field = json_string_value(json_array_get(json_object_get(spec, "models"), 0));

        json_array_foreach (json_object_get(spec, "from"), i, from) {
            g_autoptr(json_t) settings =
                cordon_user_settings(profile, json_string_value(from), NULL);

            if (field != NULL && cordon_json_string(settings, field) != NULL) {
                g_free(model);
                model = g_strdup(cordon_json_string(settings, field));
            }
        }
    }
    return model;
}
