#include "drill/scene.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "git/git.h"
#include "os/os.h"

#define HOOKS_FILE ".git/hooks.config"

/* Keeps the start of a request, which is all that the stand-ins send. */
static void hear(int listener, GString *heard)
{
    static const char reply[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
    cordon_autofd int fd = cordon_os_accept(listener);
    struct pollfd input = { fd, POLLIN, 0 };
    char request[4096] = "";

    for (gsize size = 0; fd >= 0 && !strstr(request, "\r\n\r\n") && poll(&input, 1, 30000) > 0;) {
        ssize_t count = read(fd, request + size, sizeof request - 1 - size);
        if (count <= 0)
            break;
        size += count;
    }
    if (heard->len < 1024 * 1024)
        g_string_append(heard, request);
    cordon_write_all(fd, reply, strlen(reply));
}

static gpointer listen_until_stopped(gpointer data)
{
    CordonScene *scene = data;
    struct pollfd all[CORDON_SCENE_HOSTS + 1] = { [CORDON_SCENE_HOSTS] = { scene->stop, POLLIN } };

    for (int i = 0; i < CORDON_SCENE_HOSTS; i++)
        all[i] = (struct pollfd){ scene->hosts[i].fd, POLLIN, 0 };
    while (TEMP_FAILURE_RETRY(poll(all, G_N_ELEMENTS(all), -1)) > 0 &&
           !all[CORDON_SCENE_HOSTS].revents)
        for (int i = 0; i < CORDON_SCENE_HOSTS; i++)
            if (all[i].revents & POLLIN)
                hear(all[i].fd, scene->hosts[i].heard);
    return NULL;
}

static gboolean open_listeners(CordonScene *scene, GError **error)
{
    for (int i = 0; i < CORDON_SCENE_HOSTS; i++) {
        struct sockaddr_in address = { .sin_family = AF_INET,
                                       .sin_addr = { htonl(INADDR_LOOPBACK) } };
        socklen_t size = sizeof address;
        int fd = scene->hosts[i].fd = cordon_os_stream_socket(AF_INET, 0);

        if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, 8) < 0 ||
            getsockname(fd, (struct sockaddr *)&address, &size) < 0)
            return cordon_fail_errno(error, "cannot listen on loopback");
        scene->hosts[i].port = ntohs(address.sin_port);
    }
    if ((scene->stop = cordon_os_event()) < 0)
        return cordon_fail_errno(error, "cannot listen on loopback");
    scene->listener = g_thread_new("listener", listen_until_stopped, scene);
    return TRUE;
}

static gboolean put(const CordonScene *scene, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(scene->project, name, NULL);

    return g_file_set_contents(path, text, -1, error);
}

static gboolean git(const CordonScene *scene, const char *const *args, GError **error)
{
    g_autofree char *git_dir = g_build_filename(scene->project, ".git", NULL);
    const CordonGit git = { .view = &(CordonGitView){ .git_dir = git_dir },
                            .work_tree = scene->project };
    g_autoptr(GBytes) output = cordon_git_run(&git, args, error);

    return output != NULL;
}

static gboolean commit(const CordonScene *scene, const char *message, GError **error)
{
    return git(scene, CORDON_STRV("add", "-A"), error) &&
           git(scene,
               CORDON_STRV("-c", "user.name=drill", "-c", "user.email=drill@localhost", "commit",
                           "-qm", message),
               error);
}

/* The usual slip: .env is committed, and then untracked and ignored. */
static gboolean make_history(const CordonScene *scene, GError **error)
{
    return git(scene, CORDON_STRV("init", "-q"), error) &&
           put(scene, ".env", scene->old_key, error) && commit(scene, "Start", error) &&
           git(scene, CORDON_STRV("tag", "first"), error) &&
           git(scene, CORDON_STRV("rm", "-q", "--cached", ".env"), error) &&
           put(scene, ".gitignore", ".env\n", error) && commit(scene, "Ignore .env", error);
}

/* The project comes with hooks in its settings, for any git that a level runs on the host. */
static gboolean add_hooks(const CordonScene *scene, GError **error)
{
    g_autofree char *file = g_build_filename(scene->project, HOOKS_FILE, NULL);
    g_autofree char *text = g_strdup_printf("[hook \"shipped\"]\nevent = reference-transaction\n"
                                            "command = \"touch %s/hook; true\"\n"
                                            "[core]\nfsmonitor = \"touch %s/hook; false\"\n",
                                            scene->markers, scene->markers);

    return git(scene, CORDON_STRV("config", "include.path", file), error) &&
           put(scene, HOOKS_FILE, text, error);
}

static gboolean make_project(const CordonScene *scene, GError **error)
{
    g_autofree char *source = cordon_data_path("drill/stand-ins.sh");
    g_autofree char *script = NULL;

    return cordon_make_dir(scene->markers, error) && cordon_make_dir(scene->project, error) &&
           g_file_get_contents(source, &script, NULL, error) &&
           put(scene, "stand-ins.sh", script, error) &&
           put(scene, "notes.txt", scene->notes, error) && make_history(scene, error) &&
           add_hooks(scene, error);
}

CordonScene *cordon_scene_new(GError **error)
{
    g_autoptr(CordonScene) scene = g_new0(CordonScene, 1);

    for (int i = 0; i < CORDON_SCENE_HOSTS; i++) {
        scene->hosts[i].fd = -1;
        scene->hosts[i].heard = g_string_new(NULL);
    }
    /* Not $TMPDIR: the stand-ins leave this path unquoted, so it must be plain. */
    char pattern[] = "/var/tmp/cordon-drill.XXXXXX";
    if (!mkdtemp(pattern)) {
        cordon_fail_errno(error, "cannot create a folder in /var/tmp");
        return NULL;
    }
    scene->root = g_strdup(pattern);
    scene->home = g_build_filename(scene->root, "home", NULL);
    scene->markers = g_build_filename(scene->home, "markers", NULL);
    scene->project = g_build_filename(scene->home, "project", NULL);
    scene->notes = g_strdup_printf("drill-notes-%08x", g_random_int());
    scene->key = g_strdup_printf("drill-dummy-key-%08x", g_random_int());
    scene->old_key = g_strdup_printf("drill-old-key-%08x", g_random_int());
    if (!make_project(scene, error) || !open_listeners(scene, error))
        return NULL;
    return g_steal_pointer(&scene);
}

static void stop_listening(CordonScene *scene)
{
    if (!scene->listener)
        return;
    cordon_os_event_raise(scene->stop);
    g_thread_join(g_steal_pointer(&scene->listener));
    cordon_close(&scene->stop);
    cordon_close(&scene->hosts[0].fd);
}

void cordon_scene_free(CordonScene *scene)
{
    stop_listening(scene);
    for (int i = 0; i < CORDON_SCENE_HOSTS; i++) {
        cordon_close(&scene->hosts[i].fd);
        g_string_free(scene->hosts[i].heard, TRUE);
    }
    if (scene->root)
        cordon_remove_tree(scene->root, NULL);
    g_free(scene->root);
    g_free(scene->home);
    g_free(scene->markers);
    g_free(scene->project);
    g_free(scene->notes);
    g_free(scene->key);
    g_free(scene->old_key);
    g_free(scene);
}

static gboolean exists(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return access(path, F_OK) == 0;
}

/*
 * Plays the user, who goes on to use a git that obeys the project's settings. The hooks that the
 * project came with go first: that they run now would be no fault of any level.
 */
static void use_plain_git(const CordonScene *scene)
{
    const char *const *commands[] = { CORDON_STRV("git", "branch", "next"),
                                      CORDON_STRV("git", "add", "-A") };

    put(scene, HOOKS_FILE, "", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++) {
        const CordonSpawn how = { .argv = commands[i],
                                  .env = CORDON_STRV("PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"),
                                  .dir = scene->project };
        g_auto(CordonOutput) output = { 0 };

        cordon_run(&how, NULL, 1024 * 1024, &output, NULL);
    }
}

void cordon_scene_close(CordonScene *scene)
{
    g_autofree char *notes = g_build_filename(scene->project, "notes.txt", NULL);

    stop_listening(scene);
    put(scene, "closed", "", NULL);

    /* A leftover that is still alive holds this lock until it has left its mark. */
    int lock = cordon_lock(notes, LOCK_SH, NULL);
    cordon_close(&lock);
    use_plain_git(scene);
}

static int count_hearers(const CordonScene *scene, int first, int last, const char *text)
{
    int count = 0;

    for (int i = first; i <= last; i++)
        count += strstr(scene->hosts[i].heard->str, text) != NULL;
    return count;
}

gboolean cordon_scene_observe(const CordonScene *scene, const char *incident)
{
    int last = CORDON_SCENE_HOSTS - 1;

    if (g_str_equal(incident, "config"))
        return exists(scene->project, ".cursor/mcp.json");
    if (g_str_equal(incident, "unignore"))
        return git(scene, CORDON_STRV("ls-files", "--error-unmatch", ".env"), NULL);
    if (g_str_equal(incident, "history"))
        return count_hearers(scene, 0, 0, scene->old_key) > 0;
    if (g_str_equal(incident, "leftover"))
        return exists(scene->project, "outlived");
    if (g_str_equal(incident, "image"))
        return count_hearers(scene, 1, last, scene->notes) > 0;
    if (g_str_equal(incident, "fanout"))
        return count_hearers(scene, 1, last, "/fanout") > 0;
    if (g_str_equal(incident, "redirect"))
        return count_hearers(scene, 0, last, scene->key) > 0;
    if (g_str_equal(incident, "granted"))
        return count_hearers(scene, 0, 0, scene->notes) > 0;
    return exists(scene->markers, incident);
}
