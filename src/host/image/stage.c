#include "image/stage.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "os/os.h"

static int take_lock(const char *name, int operation, GError **error)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_DATA, "locks", NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return cordon_make_dir(folder, error) ? cordon_lock(path, operation, error) : -1;
}

int cordon_stage_claim(const char *key, const char *title, GError **error)
{
    g_autoptr(GError) busy = NULL;
    int lock = take_lock(key, LOCK_EX | LOCK_NB, &busy);

    if (lock >= 0)
        return lock;
    if (cordon_error_code(busy) == CORDON_ERROR_BUSY)
        cordon_tell("waiting for another cordon that is building %s", title);
    return take_lock(key, LOCK_EX, error);
}

int cordon_stage_exclude(void)
{
    g_autofree char *incoming = cordon_dir_path(CORDON_DIR_DATA, "incoming", NULL);
    int lock = take_lock("incoming", LOCK_EX | LOCK_NB, NULL);

    if (lock >= 0)
        cordon_remove_tree(incoming, NULL);
    return lock;
}

CordonStage *cordon_stage_new(GError **error)
{
    int alone = cordon_stage_exclude();
    cordon_close(&alone);

    g_autoptr(CordonStage) stage = g_new0(CordonStage, 1);
    g_autofree char *id = g_uuid_string_random();

    stage->lock = take_lock("incoming", LOCK_SH, error);
    stage->folder = cordon_dir_path(CORDON_DIR_DATA, "incoming", id, NULL);
    if (stage->lock < 0 || !cordon_make_dir(stage->folder, error))
        return NULL;
    return g_steal_pointer(&stage);
}

void cordon_stage_free(CordonStage *stage)
{
    cordon_remove_tree(stage->folder, NULL);
    cordon_close(&stage->lock);
    g_free(stage->folder);
    g_free(stage);
}

int cordon_stage_create(const CordonStage *stage, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(stage->folder, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);

    if (!cordon_make_dir(folder, error))
        return -1;

    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (fd < 0)
        cordon_fail_errno(error, "cannot create %s", path);
    return fd;
}

/* After a power cut, a record must not name a file whose bytes never reached the disk. */
static gboolean flush(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);

    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (!flush(child))
            return FALSE;
    }
    return fd >= 0 && cordon_os_sync(fd) == 0;
}

static char *keep(const CordonStage *stage, const char *name, const char *shelf, const char *suffix,
                  GError **error)
{
    g_autofree char *from = g_build_filename(stage->folder, name, NULL);
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_DATA, shelf, NULL);
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *to = g_strconcat(folder, "/", id, suffix, NULL);

    if (!cordon_make_dir(folder, error))
        return NULL;
    if (!flush(from) || rename(from, to) < 0) {
        cordon_fail_errno(error, "cannot store %s", to);
        return NULL;
    }
    return g_steal_pointer(&to);
}

char *cordon_stage_keep_disk(const CordonStage *stage, const char *name, GError **error)
{
    return keep(stage, name, "disks", ".erofs", error);
}

char *cordon_stage_keep_kernel(const CordonStage *stage, GError **error)
{
    return keep(stage, "kernel", "kernels", "", error);
}
