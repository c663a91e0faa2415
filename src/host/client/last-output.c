#include "client/last-output.h"

#include "base/error.h"
#include "base/file.h"
#include "pump/reset.h"
#include "store/record-read.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int cordon_last_output_begin(const CordonWorkspace *workspace, const CordonBaton *baton,
                             GError **error)
{
    g_autofree char *path = cordon_workspace_path(workspace, CORDON_LAST_OUTPUT);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    cordon_autofd int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    g_autoptr(GString) reset = g_string_new(NULL);
    struct stat unseen = { 0 };

    cordon_reset_append(baton->marks, reset);
    fstat(baton->unseen, &unseen);
    if (file >= 0 && flock(file, LOCK_EX) == 0 &&
        cordon_copy_range(baton->unseen, 0, (guint64)unseen.st_size, file) &&
        cordon_write_all(file, reset->str, reset->len) && rename(draft, path) == 0)
        return g_steal_fd(&file);
    cordon_fail_errno(error, "cannot write %s", path);
    return -1;
}

static int last_status(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(GPtrArray) record = cordon_record_load(workspace->dir, error);

    for (guint i = record != NULL ? record->len : 0; i-- > 0;) {
        const CordonRecordEntry *entry = record->pdata[i];

        if (entry->event == CORDON_RECORD_END)
            return entry->has_status && cordon_workspace_state(workspace) == CORDON_WORKSPACE_CLOSED
                       ? entry->status
                       : CORDON_EXIT_FAILURE;
    }
    return CORDON_EXIT_FAILURE;
}

int cordon_last_output_show(const CordonWorkspace *workspace, int fd, GError **error)
{
    g_autofree char *path = cordon_workspace_path(workspace, CORDON_LAST_OUTPUT);
    cordon_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    guint32 marks = 0;

    if (file < 0 || flock(file, LOCK_SH) < 0) {
        cordon_fail(error, "%s is ending in another terminal", workspace->name);
        return -1;
    }

    gboolean shown = cordon_pump_show(file, fd, &marks, error);
    if (isatty(fd))
        cordon_reset_terminal(fd, marks);
    return shown ? last_status(workspace, error) : -1;
}
