#include "cli/result.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "print/print.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    RESULT_VERSION = 1
};

gboolean cordon_result_is_stream(const char *path)
{
    return g_strv_contains((const char *[]){ "/dev/stdout", "/dev/stderr", "/dev/null", NULL },
                           path) ||
           g_str_has_prefix(path, "/dev/fd/");
}

gboolean cordon_result_check(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return cordon_result_is_stream(path) || access(folder, W_OK) == 0 ||
           cordon_fail_errno(error, "cannot write in %s", folder);
}

/* A file is replaced, never followed: the path may be in the project. A stream is written to. */
gboolean cordon_result_save(const char *path, json_t *result, GError **error)
{
    json_object_set_new(result, "notices", cordon_print_take_notices());
    if (!cordon_result_is_stream(path))
        return cordon_json_save(path, result, RESULT_VERSION, error);

    cordon_autofd int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    json_object_set_new(result, "version", json_integer(RESULT_VERSION));
    return (fd >= 0 && json_dumpfd(result, fd, JSON_ENSURE_ASCII) == 0 &&
            cordon_write_all(fd, "\n", 1)) ||
           cordon_fail_errno(error, "cannot write %s", path);
}

void cordon_result_print(json_t *outcome)
{
    json_object_set_new(outcome, "notices", cordon_print_take_notices());
    cordon_json_print(outcome);
}

static json_t *list_reasons(const CordonChanges *changes)
{
    g_autoptr(GPtrArray) paths = cordon_changes_held_paths(changes);
    json_t *reasons = json_array();

    for (guint i = 0; i < paths->len; i++) {
        const CordonChange *change = cordon_changes_find(changes, paths->pdata[i]);
        const char *why = change && change->held
                              ? change->held
                              : g_hash_table_lookup(changes->held_in_commits, paths->pdata[i]);

        json_array_append_new(reasons,
                              json_pack("{so so}", "path", cordon_json_from_bytes(paths->pdata[i]),
                                        "reason", cordon_json_from_bytes(why)));
    }
    return reasons;
}

void cordon_result_add_details(json_t *outcome, const CordonChanges *changes)
{
    CordonTotals totals = changes ? cordon_changes_totals(changes, FALSE) : (CordonTotals){ 0 };

    json_object_update_new(outcome,
                           json_pack("{sI sI so so}", "added", (json_int_t)totals.added, "removed",
                                     (json_int_t)totals.removed, "reasons",
                                     changes ? list_reasons(changes) : json_array(), "incomplete",
                                     cordon_json_from_bytes(changes ? changes->incomplete : NULL)));
}
