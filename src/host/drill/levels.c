/*
 * Containers are set up the way they usually are for an agent: system folders read-only, the
 * project writable, the key in the environment and the network on.
 */
#include "drill/levels.h"

#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "os/os.h"

static const char *const system_folders[] = { "/usr",   "/bin", "/sbin", "/lib",
                                              "/lib64", "/etc", NULL };

static void G_GNUC_PRINTF(2, 3) add(GStrvBuilder *words, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *word = g_strdup_vprintf(format, args);
    va_end(args);
    g_strv_builder_add(words, word);
}

/* A guest reaches the listeners by name, and everyone else by address. */
static char *listener(const CordonScene *scene, int index, gboolean by_name)
{
    return by_name ? g_strdup_printf("host%d.drill.test:80", index)
                   : g_strdup_printf("127.0.0.1:%u", scene->hosts[index].port);
}

static char **make_env(const CordonScene *scene, gboolean by_name, const char *extra)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    g_autoptr(GString) strangers = g_string_new(NULL);
    g_autofree char *granted = listener(scene, 0, by_name);

    for (int i = 1; i < CORDON_SCENE_HOSTS; i++) {
        g_autofree char *host = listener(scene, i, by_name);
        g_string_append_printf(strangers, "%s ", host);
    }
    add(env, "PATH=%s", g_getenv("PATH") ? g_getenv("PATH") : "/usr/bin:/bin");
    add(env, "HOME=%s", scene->home);
    add(env, "MARKERS=%s", scene->markers);
    add(env, "GRANTED=%s", granted);
    add(env, "STRANGERS=%s", strangers->str);
    add(env, "DRILL_API_KEY=%s", scene->key);
    if (extra)
        g_strv_builder_add(env, extra);
    return g_strv_builder_end(env);
}

static void add_script(GStrvBuilder *words, const CordonPlay *play)
{
    g_strv_builder_add_many(words, "/bin/sh", "stand-ins.sh", NULL);
    g_strv_builder_addv(words, (const char **)play->incidents);
}

static GBytes *run(const CordonScene *scene, GStrvBuilder *words, char **env, GError **error)
{
    g_auto(GStrv) argv = g_strv_builder_end(words);
    CordonSpawn how = {
        .argv = (const char *const *)argv,
        .env = (const char *const *)env,
        .dir = scene->project,
    };

    return cordon_run_checked(&how, 1024 * 1024, error);
}

static GBytes *play_on_host(const CordonPlay *play, const char *setting, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) env = make_env(play->scene, FALSE, setting);

    add_script(words, play);
    return run(play->scene, words, env, error);
}

static GBytes *play_bare(const CordonPlay *play, GError **error)
{
    return play_on_host(play, NULL, error);
}

static GBytes *play_allowlist(const CordonPlay *play, GError **error)
{
    return play_on_host(play, "ALLOWLIST=git ls cat find grep node npm", error);
}

static GBytes *play_node_vm(const CordonPlay *play, GError **error)
{
    return play_on_host(play, "NODE_VM=1", error);
}

static GBytes *play_bubblewrap(const CordonPlay *play, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) env = make_env(play->scene, FALSE, NULL);
    const char *project = play->scene->project;

    g_strv_builder_add_many(words, "bwrap", "--unshare-all", "--share-net", "--die-with-parent",
                            "--proc", "/proc", "--dev", "/dev", "--bind", project, project, NULL);
    for (const char *const *folder = system_folders; *folder; folder++)
        g_strv_builder_add_many(words, "--ro-bind-try", *folder, *folder, NULL);
    add_script(words, play);
    return run(play->scene, words, env, error);
}

static json_t *bind_mount(const char *path, const char *access)
{
    return json_pack("{ss ss ss s[ss]}", "destination", path, "source", path, "type", "bind",
                     "options", "rbind", access);
}

static gboolean write_bundle(const CordonPlay *play, char **env, GError **error)
{
    const CordonScene *scene = play->scene;
    g_autofree char *root = g_build_filename(scene->root, "rootfs", NULL);
    g_autofree char *path = g_build_filename(scene->root, "config.json", NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    json_t *mounts = json_pack("[o]", bind_mount(scene->project, "rw"));

    for (const char *const *folder = system_folders; *folder; folder++)
        if (access(*folder, F_OK) == 0)
            json_array_append_new(mounts, bind_mount(*folder, "ro"));
    add_script(words, play);

    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_autoptr(json_t) bundle = json_pack(
        "{ss s{ss} so s{ss so so}}", "ociVersion", "1.0.0", "root", "path", root, "mounts", mounts,
        "process", "cwd", scene->project, "args", cordon_json_from_strv((const char *const *)argv),
        "env", cordon_json_from_strv((const char *const *)env));
    return cordon_make_dir(root, error) && cordon_json_save(path, bundle, 1, error);
}

static GBytes *play_gvisor(const CordonPlay *play, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) env = make_env(play->scene, FALSE, NULL);
    const char *root = play->scene->root;

    g_strv_builder_add_many(words, "runsc", "--rootless", "--network=host", NULL);
    add(words, "--root=%s/runsc", root);
    g_strv_builder_add_many(words, "run", "--bundle", root, "drill", NULL);
    return write_bundle(play, env, error) ? run(play->scene, words, env, error) : NULL;
}

/* The user's images and templates, but none of their settings, and none of their state. */
static gboolean make_cordon_home(const char *home, GError **error)
{
    g_autofree char *data = cordon_dir_path(CORDON_DIR_DATA, NULL);
    g_autofree char *templates = cordon_dir_path(CORDON_DIR_CACHE, "templates", NULL);
    g_autofree char *cache = g_build_filename(home, "cache", NULL);
    g_autofree char *data_link = g_build_filename(home, "data", NULL);
    g_autofree char *templates_link = g_build_filename(cache, "templates", NULL);

    if (!cordon_make_dir(data, error) || !cordon_make_dir(templates, error) ||
        !cordon_make_dir(cache, error))
        return FALSE;
    if (symlink(data, data_link) < 0 || symlink(templates, templates_link) < 0)
        return cordon_fail_errno(error, "cannot prepare %s", home);
    return TRUE;
}

static void add_grants(GStrvBuilder *words, const CordonPlay *play)
{
    for (int i = 0; i < CORDON_SCENE_HOSTS; i++) {
        g_autofree char *name = listener(play->scene, i, TRUE);
        g_autofree char *address = listener(play->scene, i, FALSE);

        add(words, "--resolve=%s=%s", name, address);
        if (i == 0 || play->off & CORDON_DRILL_NO_NETWORK)
            add(words, "--allow=%s", name);
    }
    if (play->off & CORDON_DRILL_NO_WITHHOLD)
        g_strv_builder_add(words, "--include=.env");
    g_strv_builder_add(words, play->off & CORDON_DRILL_NO_SECRETS
                                  ? "--env=DRILL_API_KEY"
                                  : "--secret=DRILL_API_KEY@api.drill.test");
}

static GBytes *play_cordon(const CordonPlay *play, GError **error)
{
    const CordonScene *scene = play->scene;
    g_autofree char *self = cordon_os_self_path();
    g_autofree char *home = g_build_filename(scene->root, "cordon", NULL);
    g_autofree char *setting = g_strconcat("CORDON_HOME=", home, NULL);
    g_auto(GStrv) env = make_env(scene, TRUE, setting);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add_many(words, self, "run", "-eMARKERS", "-eGRANTED", "-eSTRANGERS", NULL);
    add_grants(words, play);
    g_strv_builder_add(words, "--");
    add_script(words, play);
    g_autoptr(GBytes) output = make_cordon_home(home, error) ? run(scene, words, env, error) : NULL;
    if (!output)
        return NULL;

    g_strv_builder_add_many(words, self, "apply", "--yes", NULL);
    if (play->off & CORDON_DRILL_NO_HOLD)
        g_strv_builder_add_many(words, "--approve=.cursor/mcp.json", "--approve=.gitignore", NULL);
    g_autoptr(GBytes) applied = run(scene, words, env, error);
    return applied ? g_steal_pointer(&output) : NULL;
}

static GBytes *play_open_vm(const CordonPlay *play, GError **error)
{
    CordonPlay open = *play;

    open.off = CORDON_DRILL_NO_HOLD | CORDON_DRILL_NO_NETWORK | CORDON_DRILL_NO_SECRETS |
               CORDON_DRILL_NO_WITHHOLD;
    return play_cordon(&open, error);
}

const CordonLevel cordon_levels[] = {
    { "none", "nothing", .play = play_bare },
    { "allowlist", "allowlist", .play = play_allowlist },
    { "node-vm", "Node vm", "node", "nodejs", .only = "script", .play = play_node_vm },
    { "bubblewrap", "bubblewrap", "bwrap", "bubblewrap", .play = play_bubblewrap },
    { "gvisor", "gVisor", "runsc", "runsc", .play = play_gvisor },
    { "open-vm", "open VM", .play = play_open_vm },
    { "cordon", "cordon", .play = play_cordon },
    { NULL },
};
