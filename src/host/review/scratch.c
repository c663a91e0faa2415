#include "review/scratch.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* Whoever uses a folder shares the lock, so one who can have it alone finds only leavings. */
static int sweep_and_lock(const char *parent, GError **error)
{
    g_autofree char *file = g_strconcat(parent, ".lock", NULL);
    cordon_autofd int alone = cordon_lock(file, LOCK_EX | LOCK_NB, NULL);
    g_auto(GStrv) names = alone >= 0 ? cordon_list_folder(parent, NULL) : NULL;

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(parent, *name, NULL);

        cordon_remove_tree(path, NULL);
    }
    cordon_close(&alone);
    return cordon_lock(file, LOCK_SH, error);
}

CordonScratch *cordon_scratch_new(GError **error)
{
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_LOCAL, "scratch", NULL);
    g_autofree char *folder = g_build_filename(parent, "XXXXXX", NULL);
    cordon_autofd int lock = cordon_make_dir(parent, error) ? sweep_and_lock(parent, error) : -1;

    if (lock < 0)
        return NULL;
    if (g_mkdtemp(folder) == NULL) {
        cordon_fail_errno(error, "cannot create a folder in %s", parent);
        return NULL;
    }
    return g_memdup2(&(CordonScratch){ g_steal_pointer(&folder), g_steal_fd(&lock) },
                     sizeof(CordonScratch));
}

void cordon_scratch_free(CordonScratch *scratch)
{
    cordon_remove_tree(scratch->folder, NULL);
    cordon_close(&scratch->lock);
    g_free(scratch->folder);
    g_free(scratch);
}

int cordon_scratch_file(const CordonScratch *scratch, GError **error)
{
    g_autofree char *file = g_build_filename(scratch->folder, "output-XXXXXX", NULL);
    cordon_autofd int fd = g_mkstemp_full(file, O_RDWR | O_CLOEXEC, 0600);

    if (fd >= 0 && unlink(file) == 0)
        return g_steal_fd(&fd);
    cordon_fail_errno(error, "cannot create %s", file);
    return -1;
}
