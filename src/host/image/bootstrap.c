#include "image/bootstrap.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/notice.h"
#include "base/process.h"
#include "image/adopt.h"
#include "os/os.h"
#include "policy/mirrors.h"

/* The host's, which a user namespace can read, and where the image has the same. */
#define KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"

enum {
    OUTPUT_MAX = 1024 * 1024
};

void cordon_bootstrap_add_arguments(GStrvBuilder *argv, CordonArch arch)
{
    g_autofree char *architecture = g_strconcat("--architectures=", cordon_arch_name(arch), NULL);

    /* Each source says how it is trusted. Left to find that out, mmdebstrap would need gpg. */
    g_strv_builder_add(argv, "--skip=check/signed-by");
    g_strv_builder_add_many(
        argv, "--variant=apt", architecture, "--include=" CORDON_DEBIAN_PACKAGES,
        "--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-include=/usr/share/doc/*/copyright",
        "--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
        "--customize-hook=eval \"$CORDON_HOOK\"", CORDON_DEBIAN_SUITE, NULL);
}

static GStrv with_mirror(GStrv env, const char *tool, const char *variable, gboolean logins)
{
    g_autoptr(CordonMirrors) mirrors = cordon_mirrors_find(tool);
    const CordonMirror *mirror = cordon_mirrors_main(mirrors, tool);

    if (mirror == NULL)
        return env;

    g_autoptr(GString) url = g_string_new(mirror->url);
    g_autofree char *login = g_strconcat("://", mirror->login, "@", NULL);

    if (logins && mirror->login != NULL)
        g_string_replace(url, "://", login, 1);
    return g_environ_setenv(env, variable, url->str, TRUE);
}

/* The hook travels in a variable: inside a user namespace, cordon's files may be unreadable. */
GStrv cordon_bootstrap_variables(CordonArch arch, gboolean logins, GError **error)
{
    g_autofree char *path = cordon_data_path("bootstrap.sh"), *hook = NULL;
    g_autofree char *kernel = g_strconcat(CORDON_DEBIAN_KERNEL, cordon_arch_name(arch), NULL);

    if (!g_file_get_contents(path, &hook, NULL, error))
        return NULL;

    GStrv env = g_strdupv((char *[]){ "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C.UTF-8",
                                      "CORDON_MAVEN=" CORDON_DEBIAN_MAVEN,
                                      "CORDON_BOOT_MODULES=" CORDON_DEBIAN_BOOT_MODULES, NULL });
    env = with_mirror(env, "pip", "PIP_INDEX_URL", logins);
    env = with_mirror(env, "npm", "CORDON_NPM_MIRROR", logins);
    env = g_environ_setenv(env, "CORDON_KERNEL", kernel, TRUE);
    return g_environ_setenv(env, "CORDON_HOOK", hook, TRUE);
}

/* Only mmdebstrap can tell: on Ubuntu, AppArmor grants it namespaces that it denies to others. */
gboolean cordon_bootstrap_works_here(CordonArch arch)
{
    const CordonSpawn how = { .argv = geteuid() == 0
                                          ? CORDON_STRV("mmdebstrap", "--version")
                                          : CORDON_STRV("mmdebstrap", "--unshare-helper", "true") };
    g_autoptr(GBytes) output = arch == CORDON_ARCH_HOST && access(KEYRING, R_OK) == 0
                                   ? cordon_run_checked(&how, OUTPUT_MAX, NULL)
                                   : NULL;

    return output != NULL;
}

static GStrv build_argv(const char *program, const CordonSources *sources)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    /* Not SIGKILL: only mmdebstrap can delete its tree, which belongs to other user IDs. */
    g_strv_builder_add_many(argv, "setpriv", "--pdeathsig", "TERM", program, NULL);
    g_strv_builder_add_many(argv, geteuid() == 0 ? "--mode=root" : "--mode=unshare", "--format=tar",
                            NULL);
    cordon_bootstrap_add_arguments(argv, CORDON_ARCH_HOST);
    g_strv_builder_add(argv, "-");

    for (CordonDebianArchive i = 0; i < CORDON_DEBIAN_ARCHIVES && sources->urls[i] != NULL; i++) {
        g_autofree char *line = g_strdup_printf("deb [signed-by=" KEYRING "] %s %s main",
                                                sources->urls[i], cordon_debian_suite(i));
        g_strv_builder_add(argv, line);
    }
    return g_strv_builder_end(argv);
}

static GStrv add_host_variables(GStrv env)
{
    static const char *const passed[] = { "http_proxy", "https_proxy", "no_proxy", "TERM",
                                          "TMPDIR" };
    struct stat folder;

    for (gsize i = 0; i < G_N_ELEMENTS(passed); i++) {
        if (g_getenv(passed[i]) != NULL)
            env = g_environ_setenv(env, passed[i], g_getenv(passed[i]), TRUE);
    }
    /* A private TMPDIR cannot be entered from the user namespace either. */
    if (g_getenv("TMPDIR") == NULL || stat(g_getenv("TMPDIR"), &folder) < 0 ||
        !(folder.st_mode & S_IWOTH))
        env = g_environ_setenv(env, "TMPDIR", "/var/tmp", TRUE);
    if (g_getenv("SSL_CERT_FILE") != NULL)
        env = g_environ_setenv(env, "CORDON_HOST_CAS", g_getenv("SSL_CERT_FILE"), TRUE);
    return cordon_sources_add_proxies(env);
}

static GPid start_mmdebstrap(const CordonSources *sources, int output, GError **error)
{
    g_autofree char *program = cordon_find_program("mmdebstrap", "mmdebstrap", error);
    g_auto(GStrv) env =
        program != NULL ? cordon_bootstrap_variables(CORDON_ARCH_HOST, TRUE, error) : NULL;

    if (env == NULL)
        return -1;
    env = add_host_variables(env);

    g_auto(GStrv) argv = build_argv(program, sources);
    const int fds[] = { -1, output, cordon_listener_output() };
    const CordonSpawn how = {
        .argv = (const char *const *)argv,
        .env = (const char *const *)env,
        .dir = "/",
        .fds = fds,
        .n_fds = G_N_ELEMENTS(fds),
        .outlive = TRUE,
    };
    return cordon_spawn(&how, error);
}

CordonUnpackReport *cordon_bootstrap_here(const CordonStage *stage, const CordonSources *sources,
                                          GError **error)
{
    g_autofree char *disk = g_build_filename(stage->folder, "disk-0", NULL);
    int tar[2];

    if (cordon_os_pipe(tar, 0) < 0) {
        cordon_fail_errno(error, "cannot make a pipe");
        return NULL;
    }
    GPid pid = start_mmdebstrap(sources, tar[1], error);
    close(tar[1]);
    g_autoptr(CordonUnpackReport) report =
        pid < 0 ? NULL : cordon_image_unpack(stage, "bootstrap", CORDON_ARCH_HOST, tar[0], error);
    close(tar[0]);

    /* If the unpacker failed halfway, it is the cause and mmdebstrap only lost its reader. */
    if (pid < 0 || cordon_wait(pid) == 0 || (report == NULL && access(disk, F_OK) == 0))
        return g_steal_pointer(&report);
    g_clear_error(error);
    cordon_fail(error, "mmdebstrap failed on this host, as shown above");
    return NULL;
}
