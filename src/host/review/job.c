#include "review/job.h"

#include "base/confine.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "os/os.h"
#include "review/git-files.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* Git finds its input through /proc/self/fd, and cordon-intake its data through /proc/self/exe. */
#define NAMESPACES \
    "--unshare-all", "--cap-drop", "ALL", "--as-pid-1", "--die-with-parent", "--proc", "/proc", \
        "--dev", "/dev"
#define EXIT_PATIENCE (2 * G_TIME_SPAN_SECOND)
#define NO_LANDLOCK "this kernel has no Landlock, so cordon needs bubblewrap: "

typedef struct {
    const char *topic;
    CordonJobFunc func;
    gpointer data;
    GDestroyNotify destroy;
} Answerer;

struct CordonJob {
    json_t *order;
    int fds[CORDON_INTAKE_FIRST_FD + CORDON_INTAKE_MAX_FDS];
    guint n_fds;
    char *search_path; /* as a variable, where git is */
    char *temporary;   /* a folder of its own, where memory files are on a disk */
    Answerer general, special;
};

CordonJob *cordon_job_new(const char *name, json_t *arguments)
{
    CordonJob *job = g_new(CordonJob, 1);

    *job = (CordonJob){
        .order = json_pack("{ss so s[]}", "job", name, "arguments",
                           arguments != NULL ? arguments : json_object(), "read"),
        .fds = { -1, -1, -1, -1 },
        .n_fds = CORDON_INTAKE_FIRST_FD,
    };
    return job;
}

void cordon_job_free(CordonJob *job)
{
    if (job->special.destroy != NULL)
        job->special.destroy(job->special.data);
    if (job->temporary != NULL)
        cordon_remove_tree(job->temporary, NULL);
    g_free(job->temporary);
    json_decref(job->order);
    g_free(job->search_path);
    g_free(job);
}

json_t *cordon_job_arguments(CordonJob *job)
{
    return json_object_get(job->order, "arguments");
}

void cordon_job_pass(CordonJob *job, int fd)
{
    g_assert(job->n_fds < G_N_ELEMENTS(job->fds));
    job->fds[job->n_fds++] = fd;
}

void cordon_job_may_read(CordonJob *job, const char *path)
{
    json_array_append_new(json_object_get(job->order, "read"), cordon_json_from_bytes(path));
}

void cordon_job_may_write(CordonJob *job, const char *folder)
{
    json_object_set_new(job->order, "write", cordon_json_from_bytes(folder));
}

/* Not all of /usr, which can hold a home folder. */
static void may_read_programs(CordonJob *job, const char *prefix)
{
    for (const char *const *part = CORDON_STRV("lib", "lib64", "libexec/git-core"); *part; part++) {
        g_autofree char *path = g_build_filename(prefix, *part, NULL);

        cordon_job_may_read(job, path);
    }
}

static void may_read_system(CordonJob *job)
{
    may_read_programs(job, "/");
    may_read_programs(job, "/usr");
    may_read_programs(job, "/usr/local");
    for (const char *const *path =
             CORDON_STRV("/bin", "/usr/bin", "/nix/store", "/etc/ld.so.cache", "/dev/urandom");
         *path != NULL; path++)
        cordon_job_may_read(job, *path);
}

gboolean cordon_job_may_run_git(CordonJob *job, GError **error)
{
    const char *const *files = cordon_git_files(error);

    if (files == NULL)
        return FALSE;

    g_autofree char *folder = g_path_get_dirname(files[0]);

    may_read_system(job);
    for (; *files != NULL; files++)
        cordon_job_may_read(job, *files);
    g_free(job->search_path);
    job->search_path = g_strconcat("PATH=", folder, NULL);
    json_object_set_new(job->order, "git", json_true());
    return TRUE;
}

void cordon_job_may_ask(CordonJob *job, CordonJobFunc func, gpointer data)
{
    job->general = (Answerer){ .func = func, .data = data };
}

void cordon_job_may_ask_for(CordonJob *job, const char *topic, CordonJobFunc func, gpointer data,
                            GDestroyNotify destroy)
{
    g_assert(job->special.func == NULL);
    job->special = (Answerer){ topic, func, data, destroy };
}

/* Where the kernel has no Landlock, a mount namespace shows the job its paths and no others. */
static gboolean needs_bubblewrap(const CordonJob *job)
{
    return (json_array_size(json_object_get(job->order, "read")) > 0 ||
            json_object_get(job->order, "write") != NULL) &&
           !cordon_os_can_restrict_paths();
}

static gboolean lies_within_any(const char *path, char **trees)
{
    for (; *trees != NULL; trees++) {
        if (g_str_has_prefix(path, *trees) && path[strlen(*trees)] == '/')
            return TRUE;
    }
    return FALSE;
}

/* Nothing can be mounted on a link in a tree that is shown already; what it leads to is shown. */
static void add_mounts(char **readable, GStrvBuilder *argv)
{
    for (char **path = readable; *path != NULL; path++) {
        g_autofree char *real = realpath(*path, NULL);

        if (real != NULL && !g_str_equal(real, "/dev/urandom"))
            g_strv_builder_add_many(argv, "--ro-bind-try", real,
                                    lies_within_any(*path, readable) ? real : *path, NULL);
    }
}

static gboolean add_bubblewrap(CordonJob *job, const char *program, GStrvBuilder *argv,
                               GError **error)
{
    g_autofree char *bubblewrap = cordon_find_program("bwrap", "bubblewrap", error);
    g_autofree char *folder = cordon_json_to_bytes(json_object_get(job->order, "write"));
    g_autofree char *beside = cordon_helper_path("meson-private");
    g_autofree char *root = cordon_confine_root_id();

    if (bubblewrap == NULL) {
        g_prefix_error(error, NO_LANDLOCK);
        return FALSE;
    }
    may_read_system(job);
    cordon_job_may_read(job, program);
    cordon_job_may_read(job, beside);
    json_object_set_new(job->order, "outer_root", json_string(root));

    g_auto(GStrv) readable = cordon_json_to_strv(json_object_get(job->order, "read"));
    g_strv_builder_add_many(argv, bubblewrap, NAMESPACES, NULL);
    add_mounts(readable, argv);
    if (folder != NULL)
        g_strv_builder_add_many(argv, "--bind", folder, folder, NULL);
    if (job->temporary != NULL)
        g_strv_builder_add_many(argv, "--bind", job->temporary, job->temporary, NULL);
    g_strv_builder_add_many(argv, "--remount-ro", "/", "--remount-ro", "/dev", NULL);
    return TRUE;
}

/* Asked only after a failure, and with no job inside, whose complaint would be hostile text. */
static gboolean check_bubblewrap(GError **error)
{
    g_autofree char *bubblewrap = cordon_find_program("bwrap", "bubblewrap", error);
    const CordonSpawn how = { .argv = CORDON_STRV(bubblewrap, "--ro-bind", "/", "/", NAMESPACES,
                                                  bubblewrap, "--version") };
    g_auto(CordonOutput) output = { 0 };

    return bubblewrap != NULL && cordon_run(&how, NULL, 4096, &output, error) &&
           (output.status == 0 ||
            cordon_fail(error, NO_LANDLOCK "%s; see `cordon doctor`", output.err));
}

static gboolean lend_temporary(CordonJob *job, GError **error)
{
    if (cordon_os_has_memory_files() || job->temporary != NULL ||
        (job->search_path == NULL && json_object_get(job->order, "write") == NULL))
        return TRUE;

    g_autofree char *parent = cordon_os_temporary_folder();
    g_autofree char *folder = g_build_filename(parent, "cordon-job-XXXXXX", NULL);

    if (g_mkdtemp(folder) == NULL)
        return cordon_fail_errno(error, "cannot create a folder in %s", parent);
    json_object_set_new(job->order, "temporary", cordon_json_from_bytes(folder));
    job->temporary = g_steal_pointer(&folder);
    return TRUE;
}

static GPid start(CordonJob *job, int line, GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-intake");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    if (!lend_temporary(job, error) ||
        (needs_bubblewrap(job) && !add_bubblewrap(job, program, words, error)))
        return -1;
    g_strv_builder_add(words, program);

    g_auto(GStrv) argv = g_strv_builder_end(words);
    cordon_autofd int order = cordon_json_memory_file(job->order);

    if (order < 0) {
        cordon_fail_errno(error, "cannot start cordon-intake");
        return -1;
    }
    job->fds[0] = order;
    job->fds[CORDON_INTAKE_LINE_FD] = line;
    /* A session of its own: a closed terminal must not cut collection short. */
    return cordon_spawn(&(CordonSpawn){ .argv = (const char *const *)argv,
                                        .env = CORDON_STRV(job->search_path),
                                        .dir = "/",
                                        .fds = job->fds,
                                        .n_fds = job->n_fds,
                                        .new_session = TRUE },
                        error);
}

static gboolean answer(const CordonJob *job, int line, CordonMessage *question, GError **error)
{
    g_auto(CordonMessage) reply = { .body = json_object() };
    const Answerer *by =
        g_strcmp0(cordon_json_string(question->body, "ask"), job->special.topic) == 0
            ? &job->special
            : &job->general;

    if (by->func == NULL)
        return cordon_intake_misbehaved(error);
    return by->func(question, &reply, by->data, error) &&
           cordon_message_send(line, json_incref(reply.body), reply.fds, reply.n_fds, error);
}

/* Returns: NULL with no error if the line closed first. */
static json_t *converse(const CordonJob *job, int line, GError **error)
{
    for (;;) {
        g_auto(CordonMessage) message = { 0 };

        if (!cordon_message_receive(line, &message, NULL))
            return NULL;
        if (cordon_json_string(message.body, "ask") == NULL)
            return cordon_intake_outcome_read(message.body, error);
        if (!answer(job, line, &message, error))
            return NULL;
    }
}

/* Killing bubblewrap would leave the job for init to reap, and some inits take seconds to. */
static void await_exit(GPid pid)
{
    gint64 deadline = g_get_monotonic_time() + EXIT_PATIENCE;
    siginfo_t ended = { 0 };

    while (waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0 && g_get_monotonic_time() < deadline)
        g_usleep(1000);
}

json_t *cordon_job_run(CordonJob *job, GError **error)
{
    g_autoptr(GError) failure = NULL;
    int pair[2];

    if (cordon_os_packet_pair(pair) < 0) {
        cordon_fail_errno(error, "cannot start cordon-intake");
        return NULL;
    }
    cordon_autofd int line = pair[0];
    GPid pid = start(job, pair[1], error);

    cordon_close(&pair[1]);
    if (pid < 0)
        return NULL;

    g_autoptr(json_t) result = converse(job, line, &failure);

    if (needs_bubblewrap(job))
        await_exit(pid);
    /* What it wrote is checked next, and must not change after that. */
    int status = cordon_end_group(pid);

    if (failure != NULL)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (status < 0)
        cordon_fail(error, "cordon-intake left a process behind that would not end");
    else if (result != NULL)
        return g_steal_pointer(&result);
    else if (!needs_bubblewrap(job) || check_bubblewrap(error))
        cordon_fail(error, "cordon-intake ended early, with status %d; try `cordon doctor`",
                    status);
    return NULL;
}
