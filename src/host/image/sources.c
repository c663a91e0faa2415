#include "image/sources.h"

#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"

enum {
    OUTPUT_MAX = 1024 * 1024
};

/* Returns: the first match of @pattern among the lines of @output, which may be NULL; or NULL. */
static char *find(GBytes *output, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return output != NULL && g_regex_match(regex, g_bytes_get_data(output, NULL), 0, &match)
               ? g_match_info_fetch(match, 0)
               : NULL;
}

static GBytes *ask(const char *const *argv)
{
    return cordon_run_checked(&(CordonSpawn){ .argv = argv, .dir = "/" }, OUTPUT_MAX, NULL);
}

static void ask_apt(CordonSources *sources)
{
    g_autoptr(GBytes) targets =
        ask(CORDON_STRV("apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)"));

    sources->urls[CORDON_DEBIAN_MAIN] = find(targets, "^Debian \\Khttps?://\\S*[^/\\s]");
    sources->urls[CORDON_DEBIAN_SECURITY] =
        find(targets, "^Debian-Security \\Khttps?://\\S*[^/\\s]");
}

/* This mode needs no rights and runs no script, and the hook ends it before anything is fetched. */
static void ask_mmdebstrap(CordonSources *sources)
{
    g_autofree char *path = NULL;
    cordon_autofd int said = g_file_open_tmp(NULL, &path, NULL);
    const CordonSpawn how = {
        .argv = CORDON_STRV("mmdebstrap", "--quiet", "--mode=chrootless", "--variant=extract",
                            "--skip=check/chrootless",
                            "--setup-hook=cat \"$1/etc/apt/sources.list\"; exit 1",
                            CORDON_DEBIAN_SUITE, "/dev/null"),
        .dir = "/",
        .fds = (int[]){ -1, said, said },
        .n_fds = 3,
    };
    g_auto(CordonOutput) output = { 0 };

    if (said < 0 || unlink(path) < 0 || !cordon_run(&how, NULL, 0, &output, NULL))
        return;
    lseek(said, 0, SEEK_SET);

    g_autoptr(GBytes) list = cordon_read_all(said, OUTPUT_MAX);
    for (CordonDebianArchive archive = 0; archive < CORDON_DEBIAN_ARCHIVES; archive++) {
        g_autofree char *pattern =
            g_strdup_printf("https?://\\S*[^/\\s](?=/? %s main$)", cordon_debian_suite(archive));

        sources->urls[archive] = find(list, pattern);
    }
}

static void replace(char **url, char *with)
{
    g_free(*url);
    *url = with;
}

gboolean cordon_sources_find(const CordonPolicy *policy, CordonSources *sources, GError **error)
{
    char **main = &sources->urls[CORDON_DEBIAN_MAIN];
    char **security = &sources->urls[CORDON_DEBIAN_SECURITY];

    if (policy->debian_mirror != NULL) {
        *main = g_strdup(policy->debian_mirror);
        *security = g_strconcat(*main, "-security", NULL);
    } else {
        ask_apt(sources);
    }
    if (*main == NULL) {
        cordon_sources_clear(sources);
        ask_mmdebstrap(sources);
    }
    if (policy->debian_security_mirror != NULL)
        replace(security, g_strdup(policy->debian_security_mirror));

    g_autofree char *settings = cordon_dir_path(CORDON_DIR_CONFIG, "config.yaml", NULL);
    return *main != NULL ||
           cordon_fail(error,
                       "this host names no mirror of Debian: add `debian-mirror: "
                       "https://HOST/debian` to %s, with a host from Debian's list of mirrors",
                       settings);
}

void cordon_sources_clear(CordonSources *sources)
{
    for (gsize i = 0; i < G_N_ELEMENTS(sources->urls); i++)
        replace(&sources->urls[i], NULL);
}

GStrv cordon_sources_public(const CordonSources *sources)
{
    g_autoptr(GRegex) login = g_regex_new("://[^/]*@", G_REGEX_RAW, 0, NULL);
    GStrv urls = g_new0(char *, CORDON_DEBIAN_ARCHIVES + 1);

    for (gsize i = 0; i < CORDON_DEBIAN_ARCHIVES && sources->urls[i] != NULL; i++)
        urls[i] = g_regex_replace_literal(login, sources->urls[i], -1, 0, "://", 0, NULL);
    return urls;
}

GStrv cordon_sources_add_proxies(GStrv env)
{
    g_autoptr(GBytes) settings =
        ask(CORDON_STRV("apt-config", "dump", "--format", "%f=%v%n", "Acquire"));
    g_autofree char *plain = find(settings, "(?i)^Acquire::http::Proxy=\\K.+://.+");
    g_autofree char *secure = find(settings, "(?i)^Acquire::https::Proxy=\\K.+://.+");

    if (plain != NULL)
        env = g_environ_setenv(env, "http_proxy", plain, FALSE);
    return secure != NULL ? g_environ_setenv(env, "https_proxy", secure, FALSE) : env;
}
