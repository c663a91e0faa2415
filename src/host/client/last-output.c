#include "client/last-output.h"

#include "base/error.h"
#include "base/file.h"
#include "pump/reset.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first line: this, then the status in three digits. */
#define HEADER "cordon output 1 "
#define HEADER_SIZE (sizeof HEADER - 1 + 4)

static gboolean write_header(int file, int status)
{
    g_autofree char *header = g_strdup_printf(HEADER "%03d\n", status & 0xff);

    return cordon_write_all(file, header, HEADER_SIZE);
}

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
    if (file >= 0 && flock(file, LOCK_EX) == 0 && write_header(file, CORDON_EXIT_FAILURE) &&
        cordon_copy_range(baton->unseen, 0, (guint64)unseen.st_size, file) &&
        cordon_write_all(file, reset->str, reset->len) && rename(draft, path) == 0)
        return g_steal_fd(&file);
    cordon_fail_errno(error, "cannot write %s", path);
    return -1;
}

void cordon_last_output_end(const char *name, int status)
{
    g_autofree char *folder = cordon_workspace_folder(name);
    g_autofree char *path = g_build_filename(folder, CORDON_LAST_OUTPUT, NULL);
    cordon_autofd int file = open(path, O_WRONLY | O_CLOEXEC);

    if (file >= 0)
        write_header(file, status);
}

int cordon_last_output_show(const CordonWorkspace *workspace, int fd, GError **error)
{
    g_autofree char *path = cordon_workspace_path(workspace, CORDON_LAST_OUTPUT);
    cordon_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    char header[HEADER_SIZE + 1] = "";
    guint32 marks = 0;

    if (file < 0 || flock(file, LOCK_SH) < 0) {
        cordon_fail(error, "%s is ending in another terminal", workspace->name);
        return -1;
    }

    if (cordon_read_full(file, header, HEADER_SIZE) < 0 || !g_str_has_prefix(header, HEADER)) {
        cordon_fail(error, "%s is damaged or from a newer cordon", path);
        return -1;
    }

    gboolean shown = cordon_pump_show(file, fd, &marks, error);
    if (isatty(fd))
        cordon_reset_terminal(fd, marks);
    return shown ? (int)g_ascii_strtoll(header + strlen(HEADER), NULL, 10) : -1;
}
