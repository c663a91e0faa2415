#include "cli/result.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    RESULT_VERSION = 1
};

static gboolean is_stream(const char *path)
{
    return g_strv_contains((const char *[]){ "/dev/stdout", "/dev/stderr", "/dev/null", NULL },
                           path) ||
           g_str_has_prefix(path, "/dev/fd/");
}

gboolean cordon_result_check(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return is_stream(path) || access(folder, W_OK) == 0 ||
           cordon_fail_errno(error, "cannot write in %s", folder);
}

/* A file is replaced, never followed: the path may be in the project. A stream is written to. */
gboolean cordon_result_save(const char *path, json_t *result, GError **error)
{
    if (!is_stream(path))
        return cordon_json_save(path, result, RESULT_VERSION, error);

    cordon_autofd int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    json_object_set_new(result, "version", json_integer(RESULT_VERSION));
    return (fd >= 0 && json_dumpfd(result, fd, JSON_ENSURE_ASCII) == 0 &&
            cordon_write_all(fd, "\n", 1)) ||
           cordon_fail_errno(error, "cannot write %s", path);
}
