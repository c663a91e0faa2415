#include "batch/slurm-tools.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/process.h"

#include <string.h>

enum {
    OUTPUT_LIMIT = 16 << 20,
    ELEMENTS_LIMIT = 10000 /* each is a line of the script, and a file to look for */
};

static gboolean is_passed(const char *entry)
{
    static const char *const starts[] = {
        "PATH=",       "HOME=",           "USER=",       "LOGNAME=",           "LD_LIBRARY_PATH=",
        "KRB5CCNAME=", "SLURM_CLUSTERS=", "SLURM_CONF=", "SLURM_CONF_SERVER=", "SBATCH_",
    };

    /* The first would keep sbatch from returning, and the others would fetch variables. */
    if (g_str_has_prefix(entry, "SBATCH_WAIT=") || g_str_has_prefix(entry, "SBATCH_EXPORT") ||
        g_str_has_prefix(entry, "SBATCH_GET_USER_ENV="))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (g_str_has_prefix(entry, starts[i]))
            return TRUE;
    }
    return FALSE;
}

static GStrv make_environment(const char *const *more)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();
    g_auto(GStrv) all = g_get_environ();
    const char *clusters = g_getenv("SBATCH_CLUSTERS");

    /* Or squeue would look for the jobs on another cluster, and take them to have ended. */
    if (clusters != NULL)
        all = g_environ_setenv(all, "SLURM_CLUSTERS", clusters, FALSE);
    for (char **entry = all; *entry != NULL; entry++) {
        if (is_passed(*entry))
            g_strv_builder_add(env, *entry);
    }
    if (more != NULL)
        g_strv_builder_addv(env, (const char **)more);
    return g_strv_builder_end(env);
}

char *cordon_slurm_call(const char *const *argv, const char *const *env, const char *input,
                        GError **error)
{
    g_autofree char *program = cordon_find_program(argv[0], "slurm-client", error);
    g_auto(GStrv) whole = make_environment(env);
    g_autoptr(GBytes) bytes = input != NULL ? g_bytes_new_static(input, strlen(input)) : NULL;
    g_auto(CordonOutput) output = { 0 };
    /* Ctrl-C must not end sbatch between its request and the answer, nor scancel. */
    const CordonSpawn how = { .argv = argv,
                              .env = (const char *const *)whole,
                              .new_session = TRUE };

    if (program == NULL || !cordon_run(&how, bytes, OUTPUT_LIMIT, &output, error))
        return NULL;
    if (output.status == 0)
        return g_strdup(g_bytes_get_data(output.out, NULL));
    cordon_fail(error, "%s failed: %s", argv[0], output.err);
    return NULL;
}

static guint64 read_setting(const char *config, const char *name)
{
    const char *found = strstr(config, name);
    const char *value = found != NULL ? strchr(found, '=') : NULL;

    return value != NULL ? g_ascii_strtoull(value + 1, NULL, 10) : G_MAXUINT64;
}

guint cordon_slurm_array_limit(GError **error)
{
    g_autofree char *config =
        cordon_slurm_call(CORDON_STRV("scontrol", "show", "config"), NULL, NULL, error);

    if (config == NULL)
        return 0;

    guint64 size = read_setting(config, "\nMaxArraySize");
    guint64 tasks = read_setting(config, "max_array_tasks");
    /* Each element counts as one of the whole cluster's jobs, which others want too. */
    guint64 jobs = read_setting(config, "\nMaxJobCount") / 4 + 1;
    guint64 limit = MIN(MIN(size, tasks), MIN(jobs, ELEMENTS_LIMIT));

    if (limit == 0)
        cordon_fail(error, "this cluster takes no job arrays; run `cordon batch --engine local` "
                           "in a job of your own");
    return (guint)limit;
}

gboolean cordon_slurm_look(const char *name, gboolean *queued, char **obstacle, GError **error)
{
    const char *const *usual = CORDON_STRV("", "None", "Resources", "Priority", "Dependency",
                                           "BeginTime", "JobArrayTaskLimit", "Prolog", "Cleaning");
    g_autofree char *text = cordon_slurm_call(
        CORDON_STRV("squeue", "--all", "--me", "--noheader", "--format=job %r", "--name", name),
        NULL, NULL, error);
    g_auto(GStrv) lines = g_strsplit(text != NULL ? text : "", "\n", -1);

    *queued = FALSE;
    for (char **line = lines; *line != NULL; line++) {
        if (!g_str_has_prefix(*line, "job "))
            continue;
        *queued = TRUE;
        if (*obstacle == NULL && !g_strv_contains(usual, *line + strlen("job ")))
            *obstacle = g_strdup(*line + strlen("job "));
    }
    return text != NULL;
}
