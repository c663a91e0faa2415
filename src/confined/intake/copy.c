#include "intake/copy.h"

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "changes/manifest.h"
#include "changes/worktree.h"
#include "intake/records.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    CordonChanges *changes;
    const char *name; /* which every record's path starts with */
    const char *target;
    guint64 room;
    GHashTable *seen;
    gboolean found;
    guint in_git, too_deep;
} Copy;

static gboolean copy_bytes(const CordonWireRecord *record, int stream, int fd, GError **error)
{
    return cordon_record_copy_bytes(record, stream, fd) ||
           cordon_fail_errno(error, "cannot copy a file from the guest");
}

static gboolean store(CordonChanges *changes, const char *path, const CordonWireRecord *record,
                      int stream, GError **error)
{
    CordonChange *change = cordon_changes_add(changes, path);

    if (record->kind == CORDON_WIRE_LINK) {
        g_autoptr(GBytes) target = g_bytes_new(record->target, strlen(record->target));

        return cordon_changes_write(changes, change, CORDON_NEW, CORDON_MODE_LINK, target, error);
    }
    g_autofree char *file = cordon_changes_side_file(changes, change, CORDON_NEW);
    cordon_autofd int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return cordon_worktree_fail(error, "create", file);
    change->mode[CORDON_NEW] = cordon_mode_simplify(S_IFREG | record->mode);
    change->size[CORDON_NEW] = record->size;
    return copy_bytes(record, stream, fd, error);
}

static gboolean take_record(const CordonWireRecord *record, int stream, gpointer data,
                            GError **error)
{
    Copy *copy = data;
    g_autofree char *path = g_strconcat(copy->target, record->path + strlen(copy->name), NULL);
    guint64 size = record->kind == CORDON_WIRE_FILE ? record->size : 0;

    copy->found = TRUE;
    if (size > copy->room)
        return cordon_fail(error, "there is not enough free disk space for that copy");
    copy->room -= size;
    if (record->kind == CORDON_WIRE_FOLDER)
        return TRUE;
    if (!cordon_change_path_check(path, NULL)) {
        if (cordon_change_path_enters_git(path))
            copy->in_git++;
        else
            copy->too_deep++;
        return copy_bytes(record, stream, -1, error);
    }
    if (!g_hash_table_add(copy->seen, g_strdup(path)))
        return cordon_fail(error, "the guest sent one path twice");
    return store(copy->changes, path, record, stream, error);
}

static gboolean check_shape(const Copy *copy, GError **error)
{
    const GPtrArray *files = copy->changes->files;

    for (guint i = 0; i < files->len; i++) {
        g_autofree char *above = g_strdup(((CordonChange *)files->pdata[i])->path);

        while (cordon_change_path_ascend(above)) {
            if (g_hash_table_contains(copy->seen, above))
                return cordon_fail(error,
                                   "the guest sent a path that leads through a file or link");
        }
    }
    return TRUE;
}

gboolean cordon_task_copy(CordonTask *task, GError **error)
{
    g_autofree char *name = cordon_task_text(task, "name");
    g_autofree char *target = cordon_task_text(task, "target");
    /* Whose set it is, and where it goes, is for cordon to say. */
    g_autoptr(CordonChanges) changes = cordon_changes_new("", task->folder, "", error);
    g_autoptr(GHashTable) seen = cordon_change_path_table(NULL);
    Copy copy = { changes, name, target, (guint64)cordon_json_int(task->arguments, "room"), seen };

    if (changes == NULL ||
        !cordon_records_read_asked(cordon_task_fd(0), CORDON_STRV(name), take_record, &copy,
                                   error) ||
        !check_shape(&copy, error))
        return FALSE;
    if (!copy.found) {
        g_set_error_literal(error, CORDON_ERROR, CORDON_ERROR_EMPTY, "the guest sent nothing");
        return FALSE;
    }
    json_object_set_new(task->result, "in_git", json_integer(copy.in_git));
    json_object_set_new(task->result, "too_deep", json_integer(copy.too_deep));
    cordon_changes_sort(changes);
    return cordon_changes_hand_over(changes, error);
}
