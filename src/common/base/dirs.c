#include "base/dirs.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "os/os.h"

static const struct {
    const char *name;
    const char *(*xdg)(void);
    gboolean per_host;
} dirs[] = {
    [CORDON_DIR_CONFIG] = { "config", g_get_user_config_dir },
    [CORDON_DIR_DATA] = { "data", g_get_user_data_dir },
    [CORDON_DIR_CACHE] = { "cache", g_get_user_cache_dir, TRUE },
    [CORDON_DIR_STATE] = { "state", g_get_user_state_dir },
    [CORDON_DIR_LOCAL] = { "state", g_get_user_state_dir, TRUE },
};

static char *top_folder(CordonDir dir)
{
    const char *home = g_getenv("CORDON_HOME");
    g_autofree char *base = home && *home ? g_build_filename(home, dirs[dir].name, NULL)
                                          : g_build_filename(dirs[dir].xdg(), "cordon", NULL);

    return g_canonicalize_filename(base, NULL);
}

char *cordon_dir_path(CordonDir dir, ...)
{
    g_autofree char *top = top_folder(dir);
    g_autofree char *host =
        dirs[dir].per_host && cordon_is_shared(top) ? cordon_this_host_name() : NULL;
    g_autofree char *absolute = g_build_filename(top, host != NULL ? "hosts" : NULL, host, NULL);
    va_list parts;

    va_start(parts, dir);
    char *path = g_build_filename_valist(absolute, &parts);
    va_end(parts);
    return path;
}

int cordon_caches_lock(int operation, GError **error)
{
    g_autofree char *folder = top_folder(CORDON_DIR_CACHE); /* all hosts use the images */
    g_autofree char *file = g_build_filename(folder, "prune.lock", NULL);

    return cordon_make_dir(folder, error) ? cordon_lock(file, operation, error) : -1;
}

static char *own_file(const char *built, const char *installed, const char *name)
{
    g_autofree char *self = cordon_os_self_path();
    g_autofree char *dir = g_path_get_dirname(self);
    g_autofree char *mark = g_build_filename(dir, "meson-private", NULL);
    const char *to_prefix = g_str_has_suffix(dir, "/libexec/cordon") ? "../.." : "..";
    g_autofree char *path = access(mark, F_OK) == 0
                                ? g_build_filename(dir, built, name, NULL)
                                : g_build_filename(dir, to_prefix, installed, name, NULL);

    return g_canonicalize_filename(path, NULL);
}

char *cordon_helper_path(const char *name)
{
    return own_file(".", "libexec/cordon", name);
}

char *cordon_data_path(const char *name)
{
    return own_file("data", "share/cordon", name);
}

#ifdef __linux__
#define ALSO_SEARCHED ":/usr/sbin:/sbin"
#define INSTALL_WITH(package) "on Debian or Ubuntu: sudo apt install", (package)
#else
/* Homebrew keeps e2fsprogs off the PATH, and a program that the Finder starts has none of it. */
#define ALSO_SEARCHED ":/opt/homebrew/bin:/opt/homebrew/opt/e2fsprogs/sbin"
#define INSTALL_WITH(package) "with Homebrew: brew install", formula_of(package)

static const char *formula_of(const char *package)
{
    if (g_str_has_prefix(package, "qemu-"))
        return "qemu";
    return g_str_equal(package, "gpgv") ? "gnupg" : package;
}
#endif

char *cordon_find_program(const char *name, const char *package, GError **error)
{
    const char *path = g_getenv("PATH");
    g_autofree char *search = g_strconcat(path ? path : "/usr/bin:/bin", ALSO_SEARCHED, NULL);
    g_auto(GStrv) folders = g_strsplit(search, ":", -1);

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *program = g_build_filename(*folder, name, NULL);

        if (**folder == '/' && access(program, X_OK) == 0 &&
            g_file_test(program, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&program);
    }
    g_set_error(error, CORDON_ERROR, CORDON_ERROR_NOT_FOUND, "%s is not installed; %s %s", name,
                INSTALL_WITH(package));
    return NULL;
}
