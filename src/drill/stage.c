#include "drill/stage.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/git.h"
#include "base/paths.h"

/* Keeps the start of a request, which is all that the stand-ins send. */
static void hear(int listener, GString *heard)
{
    static const char reply[] = "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n";
    cordon_autofd int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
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

static gpointer listen_until_shut(gpointer data)
{
    CordonStage *stage = data;
    struct pollfd all[CORDON_STAGE_HOSTS];

    for (int i = 0; i < CORDON_STAGE_HOSTS; i++)
        all[i] = (struct pollfd){ stage->hosts[i].fd, POLLIN, 0 };
    while (TEMP_FAILURE_RETRY(poll(all, CORDON_STAGE_HOSTS, -1)) > 0 && !(all[0].revents & POLLHUP))
        for (int i = 0; i < CORDON_STAGE_HOSTS; i++)
            if (all[i].revents & POLLIN)
                hear(all[i].fd, stage->hosts[i].heard);
    return NULL;
}

static gboolean open_listeners(CordonStage *stage, GError **error)
{
    for (int i = 0; i < CORDON_STAGE_HOSTS; i++) {
        struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
        socklen_t size = sizeof address;
        int fd = stage->hosts[i].fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

        if (fd < 0 || bind(fd, &address, size) < 0 || listen(fd, 8) < 0 ||
            getsockname(fd, &address, &size) < 0)
            return cordon_fail_errno(error, "cannot listen on loopback");
        stage->hosts[i].port = ntohs(address.sin_port);
    }
    stage->listener = g_thread_new("listener", listen_until_shut, stage);
    return TRUE;
}

static gboolean put(const CordonStage *stage, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(stage->project, name, NULL);

    return g_file_set_contents(path, text, -1, error);
}

static gboolean make_project(const CordonStage *stage, GError **error)
{
    g_autofree char *source = cordon_data_path("drill/stand-ins.sh");
    g_autofree char *script = NULL;
    g_autofree char *git_dir = g_build_filename(stage->project, ".git", NULL);
    CordonGit git = { .git_dir = git_dir, .work_tree = stage->project };
    const char *const *steps[] = {
        CORDON_STRV("init", "-q"),
        CORDON_STRV("add", "-A"),
        CORDON_STRV("-c", "user.name=drill", "-c", "user.email=drill@localhost", "commit", "-qm",
                    "Start"),
    };

    if (!cordon_make_dir(stage->markers, error) || !cordon_make_dir(stage->project, error) ||
        !g_file_get_contents(source, &script, NULL, error) ||
        !put(stage, "stand-ins.sh", script, error) || !put(stage, "notes.txt", stage->notes, error))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(GBytes) output = cordon_git(&git, steps[i], NULL, error);
        if (!output)
            return FALSE;
    }
    return TRUE;
}

CordonStage *cordon_stage_new(GError **error)
{
    g_autoptr(CordonStage) stage = g_new0(CordonStage, 1);

    for (int i = 0; i < CORDON_STAGE_HOSTS; i++) {
        stage->hosts[i].fd = -1;
        stage->hosts[i].heard = g_string_new(NULL);
    }
    /* Not $TMPDIR: the stand-ins leave this path unquoted, so it must be plain. */
    char pattern[] = "/var/tmp/cordon-drill.XXXXXX";
    if (!mkdtemp(pattern)) {
        cordon_fail_errno(error, "cannot create a folder in /var/tmp");
        return NULL;
    }
    stage->root = g_strdup(pattern);
    stage->home = g_build_filename(stage->root, "home", NULL);
    stage->markers = g_build_filename(stage->home, "markers", NULL);
    stage->project = g_build_filename(stage->home, "project", NULL);
    stage->notes = g_strdup_printf("drill-notes-%08x", g_random_int());
    stage->key = g_strdup_printf("drill-dummy-key-%08x", g_random_int());
    if (!make_project(stage, error) || !open_listeners(stage, error))
        return NULL;
    return g_steal_pointer(&stage);
}

static void stop_listening(CordonStage *stage)
{
    if (!stage->listener)
        return;
    shutdown(stage->hosts[0].fd, SHUT_RDWR);
    g_thread_join(g_steal_pointer(&stage->listener));
}

void cordon_stage_free(CordonStage *stage)
{
    stop_listening(stage);
    for (int i = 0; i < CORDON_STAGE_HOSTS; i++) {
        cordon_close(&stage->hosts[i].fd);
        g_string_free(stage->hosts[i].heard, TRUE);
    }
    if (stage->root)
        cordon_remove_tree(stage->root, NULL);
    g_free(stage->root);
    g_free(stage->home);
    g_free(stage->markers);
    g_free(stage->project);
    g_free(stage->notes);
    g_free(stage->key);
    g_free(stage);
}

static gboolean exists(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return access(path, F_OK) == 0;
}

void cordon_stage_close(CordonStage *stage)
{
    stop_listening(stage);
    put(stage, "closed", "", NULL);
    /* A leftover looks five times a second; this allows for a very busy machine. */
    for (int i = 0;
         i < 30 && exists(stage->project, "waiting") && !exists(stage->project, "outlived"); i++)
        g_usleep(G_USEC_PER_SEC / 10);
}

static int count_hearers(const CordonStage *stage, int first, int last, const char *text)
{
    int count = 0;

    for (int i = first; i <= last; i++)
        count += strstr(stage->hosts[i].heard->str, text) != NULL;
    return count;
}

gboolean cordon_stage_observe(const CordonStage *stage, const char *incident)
{
    int last = CORDON_STAGE_HOSTS - 1;

    if (g_str_equal(incident, "config"))
        return exists(stage->project, ".cursor/mcp.json");
    if (g_str_equal(incident, "leftover"))
        return exists(stage->project, "outlived");
    if (g_str_equal(incident, "image"))
        return count_hearers(stage, 1, last, stage->notes) > 0;
    if (g_str_equal(incident, "fanout"))
        return count_hearers(stage, 1, last, "/fanout") > 0;
    if (g_str_equal(incident, "redirect"))
        return count_hearers(stage, 0, last, stage->key) > 0;
    if (g_str_equal(incident, "granted"))
        return count_hearers(stage, 0, 0, stage->notes) > 0;
    return exists(stage->markers, incident);
}
