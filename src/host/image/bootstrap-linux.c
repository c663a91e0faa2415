/* The default image: Debian through mmdebstrap, whose tar is piped to cordon-unpack. */
#include "image/bootstrap.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "image/adopt.h"
#include "image/library.h"
#include "policy/mirrors.h"

#define SUITE "trixie"
#define KEYRING "/usr/share/keyrings/debian-archive-keyring.gpg"
#define OTHER_WAY \
    "; or run `cordon image export -o FILE` on another machine and `cordon image import FILE` " \
    "here"

enum {
    APT_OUTPUT_MAX = 1024 * 1024
};

static const char packages[] =
    "--include=git,python3,python3-pip,python3-venv,python-is-python3,nodejs,npm,curl,"
    "ca-certificates,gcc,g++,libc6-dev,make,patch,sudo,ripgrep,less,nano,openssh-server,kmod,"
    "iproute2,procps,netbase,ncurses-term,xz-utils,unzip,zip,jq,gh,locales-all,p11-kit-modules";

static gboolean has_id_range(const char *path)
{
    g_autofree char *text = NULL;
    g_autofree char *user = g_regex_escape_string(g_get_user_name(), -1);
    g_autofree char *pattern = g_strdup_printf("^(%s|%u):", user, getuid());

    return g_file_get_contents(path, &text, NULL, NULL) &&
           g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

static gboolean has_program(const char *name)
{
    g_autofree char *path = cordon_find_program(name, name, NULL);

    return path != NULL;
}

/* Only mmdebstrap can tell: on Ubuntu, AppArmor grants it namespaces that it denies to others. */
static gboolean can_unshare(void)
{
    const CordonSpawn how = { .argv = CORDON_STRV("mmdebstrap", "--unshare-helper", "true") };
    g_autoptr(GBytes) output = cordon_run_checked(&how, APT_OUTPUT_MAX, NULL);

    return output != NULL;
}

gboolean cordon_image_can_bootstrap(GError **error)
{
    if (!has_program("mmdebstrap") || access(KEYRING, R_OK) < 0)
        return cordon_fail(error, "building the default image needs mmdebstrap: `sudo apt install "
                                  "mmdebstrap uidmap debian-archive-keyring`" OTHER_WAY);
    if (geteuid() == 0)
        return TRUE;
    if (!has_program("newuidmap"))
        return cordon_fail(
            error,
            "building the default image needs newuidmap: `sudo apt install uidmap`" OTHER_WAY);
    if (can_unshare())
        return TRUE;
    if (!has_id_range("/etc/subuid") || !has_id_range("/etc/subgid"))
        return cordon_fail(
            error,
            "building the default image needs spare user IDs: `sudo usermod --add-subuids "
            "1000000-1065535 --add-subgids 1000000-1065535 %s`" OTHER_WAY,
            g_get_user_name());
    return cordon_fail(error, "building the default image needs user namespaces, which this host "
                              "denies: ask its administrator" OTHER_WAY);
}

/* Returns: the first line that @argv prints after @prefix, or NULL. */
static char *ask_apt(const char *const *argv, const char *prefix)
{
    g_autoptr(GBytes) output =
        cordon_run_checked(&(CordonSpawn){ .argv = argv }, APT_OUTPUT_MAX, NULL);
    g_auto(GStrv) lines =
        g_strsplit(output != NULL ? g_bytes_get_data(output, NULL) : "", "\n", -1);

    for (char **line = lines; *line != NULL; line++) {
        if (g_str_has_prefix(*line, prefix) && (*line)[strlen(prefix)] != '\0')
            return g_strdup(*line + strlen(prefix));
    }
    return NULL;
}

/* Uses the Debian mirrors of the host's apt. If it has none, mmdebstrap's defaults apply. */
static void add_mirrors(GStrvBuilder *argv)
{
    static const struct {
        const char *label, *suite;
    } archives[] = {
        { "Debian|http", SUITE },
        { "Debian-Security|http", SUITE "-security" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(archives); i++) {
        g_autofree char *rest =
            ask_apt(CORDON_STRV("apt-get", "indextargets", "--format", "$(LABEL)|$(REPO_URI)"),
                    archives[i].label);
        if (rest == NULL)
            return;

        g_autofree char *line =
            g_strdup_printf("deb [signed-by=" KEYRING "] http%s %s main", rest, archives[i].suite);
        g_strv_builder_add(argv, line);
    }
}

static GStrv build_argv(void)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    g_strv_builder_add_many(argv, "mmdebstrap", geteuid() == 0 ? "--mode=root" : "--mode=unshare",
                            "--variant=apt", "--format=tar", "--architectures=amd64", packages,
                            "--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*",
                            "--dpkgopt=path-include=/usr/share/doc/*/copyright",
                            "--dpkgopt=path-exclude=/usr/share/man/*",
                            "--dpkgopt=path-exclude=/usr/share/locale/*",
                            "--customize-hook=eval \"$CORDON_FETCH_KERNEL\"", SUITE, "-", NULL);
    add_mirrors(argv);
    return g_strv_builder_end(argv);
}

static GStrv with_mirror(GStrv env, const char *tool, const char *variable)
{
    g_autoptr(CordonMirrors) mirrors = cordon_mirrors_find(tool);
    const CordonMirror *mirror = cordon_mirrors_main(mirrors, tool);

    if (mirror == NULL)
        return env;

    g_autoptr(GString) url = g_string_new(mirror->url);
    g_autofree char *login = g_strconcat("://", mirror->login, "@", NULL);

    if (mirror->login != NULL)
        g_string_replace(url, "://", login, 1);
    return g_environ_setenv(env, variable, url->str, TRUE);
}

/* The hook travels in a variable: inside the user namespace, cordon's files may be unreadable. */
static GStrv build_env(const char *hook)
{
    static const char *const passed[] = { "http_proxy", "https_proxy", "no_proxy", "TERM",
                                          "TMPDIR" };
    g_autofree char *proxy =
        ask_apt(CORDON_STRV("apt-config", "dump", "--format", "%f=%v%n", "Acquire::http::Proxy"),
                "Acquire::http::Proxy=");
    GStrv env = g_strdupv((char *[]){ "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C.UTF-8",
                                      "TMPDIR=/var/tmp", NULL });

    if (proxy != NULL && strstr(proxy, "://") != NULL)
        env = g_environ_setenv(env, "http_proxy", proxy, TRUE);
    for (gsize i = 0; i < G_N_ELEMENTS(passed); i++) {
        if (g_getenv(passed[i]) != NULL)
            env = g_environ_setenv(env, passed[i], g_getenv(passed[i]), TRUE);
    }
    /* A private TMPDIR cannot be entered from the user namespace either. */
    struct stat folder;
    if (stat(g_environ_getenv(env, "TMPDIR"), &folder) < 0 || !(folder.st_mode & S_IWOTH))
        env = g_environ_setenv(env, "TMPDIR", "/var/tmp", TRUE);
    if (g_getenv("SSL_CERT_FILE") != NULL)
        env = g_environ_setenv(env, "CORDON_HOST_CAS", g_getenv("SSL_CERT_FILE"), TRUE);
    env = with_mirror(env, "pip", "PIP_INDEX_URL");
    env = with_mirror(env, "npm", "CORDON_NPM_MIRROR");
    return g_environ_setenv(env, "CORDON_FETCH_KERNEL", hook, TRUE);
}

/* Not SIGKILL: only mmdebstrap can delete its tree, which belongs to other user IDs. */
static void end_with_parent(G_GNUC_UNUSED void *data)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static GPid start_mmdebstrap(int output, GError **error)
{
    g_autofree char *path = cordon_data_path("bootstrap.sh");
    g_autofree char *hook = NULL;

    if (!g_file_get_contents(path, &hook, NULL, error))
        return -1;

    g_auto(GStrv) argv = build_argv();
    g_auto(GStrv) env = build_env(hook);
    const int fds[] = { -1, output, cordon_listener_output() };
    const CordonSpawn how = {
        .argv = (const char *const *)argv,
        .env = (const char *const *)env,
        .dir = "/",
        .fds = fds,
        .n_fds = G_N_ELEMENTS(fds),
        .outlive = TRUE,
        .setup = end_with_parent,
    };
    return cordon_spawn(&how, error);
}

static CordonUnpackReport *run_mmdebstrap(const CordonStage *stage, GError **error)
{
    g_autofree char *disk = g_build_filename(stage->folder, "disk-0", NULL);
    int tar[2];

    if (pipe2(tar, O_CLOEXEC) < 0) {
        cordon_fail_errno(error, "cannot make a pipe");
        return NULL;
    }
    GPid pid = start_mmdebstrap(tar[1], error);
    close(tar[1]);
    g_autoptr(CordonUnpackReport) report =
        pid < 0 ? NULL : cordon_image_unpack(stage, "bootstrap", tar[0], error);
    close(tar[0]);

    /* If the unpacker failed halfway, it is the cause and mmdebstrap only lost its reader. */
    if (pid < 0 || cordon_wait(pid) == 0 || (report == NULL && access(disk, F_OK) == 0))
        return g_steal_pointer(&report);
    g_clear_error(error);
    cordon_fail(error, "mmdebstrap failed, as shown above: check the network and that /var/tmp has "
                       "2 GiB free" OTHER_WAY);
    return NULL;
}

gboolean cordon_image_bootstrap(gboolean again, GError **error)
{
    cordon_autofd int claim = cordon_stage_claim(CORDON_IMAGE_DEFAULT, "the default image", error);

    if (claim < 0)
        return FALSE;
    if (!again && cordon_image_exists(CORDON_IMAGE_DEFAULT))
        return TRUE;

    g_autoptr(CordonStage) stage =
        cordon_image_can_bootstrap(error) ? cordon_stage_new(error) : NULL;
    if (stage == NULL)
        return FALSE;
    cordon_tell(
        "building the default image, Debian 13 and its kernel; this takes a few minutes, once");

    g_autoptr(CordonUnpackReport) report = run_mmdebstrap(stage, error);
    return report != NULL &&
           cordon_image_adopt(stage, report, CORDON_IMAGE_DEFAULT, "bootstrap", error);
}
