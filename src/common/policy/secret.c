/* Fetching a secret's value from where the user keeps it. No error ever quotes the value. */
#include "policy/policy.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/notice.h"
#include "base/process.h"
#include "os/os.h"

#include <string.h>
#include <unistd.h>

enum {
    SECRET_MAX = 16384
};

static GHashTable *held; /* a variable -> its value */

void cordon_secret_variable_hold(const char *variable, const char *value)
{
    if (!held)
        held = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, cordon_os_free_wiped);
    g_hash_table_insert(held, g_strdup(variable), g_strdup(value));
}

static const char *variable_value(const char *variable)
{
    const char *value = held ? g_hash_table_lookup(held, variable) : NULL;

    return value ? value : g_getenv(variable);
}

gboolean cordon_secret_variable_is_set(const char *variable)
{
    return variable_value(variable) != NULL;
}

/* Runs in "/", out of the project's reach. Standard input belongs to the guest's command. */
static char *run_command(const char *command, GError **error)
{
    g_auto(GStrv) argv = NULL;

    if (!g_shell_parse_argv(command, NULL, &argv, error))
        return NULL;

    CordonSpawn how = { .argv = (const char *const *)argv,
                        .dir = "/",
                        .fds = (const int[]){ -1, -1, cordon_listener_output() },
                        .n_fds = 3 };
    g_auto(CordonOutput) output = { 0 };
    if (!cordon_run(&how, NULL, SECRET_MAX, &output, error))
        return NULL;

    gsize size;
    char *bytes = (char *)g_bytes_get_data(output.out, &size);
    char *value = output.status == 0 ? g_strndup(bytes, size) : NULL;
    cordon_os_wipe(bytes, size);
    if (!value)
        cordon_fail(error, "the command %s ended with status %d", argv[0], output.status);
    return value;
}

static char *fetch(const CordonSecretSource *source, GError **error)
{
    char *value = NULL;

    if (source->command)
        return run_command(source->command, error);
    if (source->file)
        return g_file_get_contents(source->file, &value, NULL, error) ? value : NULL;
    value = g_strdup(variable_value(source->variable));
    if (!value)
        cordon_fail(error, "$%s is not set; export it first", source->variable);
    return value;
}

static gboolean fits_a_header(const char *value)
{
    for (const char *p = value; *p; p++) {
        if (!g_ascii_isprint(*p))
            return FALSE;
    }
    return *value && strlen(value) <= SECRET_MAX;
}

char *cordon_secret_source_read(const CordonSecretSource *source, GError **error)
{
    static const char bom[] = "\xef\xbb\xbf";
    g_autofree char *all = fetch(source, error);
    char *value = NULL;

    if (!all)
        return NULL;

    /* Password stores print the secret on the first line and notes after it. */
    gsize size = strlen(all);
    char *line = all + (g_str_has_prefix(all, bom) ? strlen(bom) : 0);
    line[strcspn(line, "\r\n")] = '\0';
    if (fits_a_header(g_strstrip(line)))
        value = g_strdup(line);
    else
        cordon_fail(error, "the value is empty, or is not text that a header can carry");
    cordon_os_wipe(all, size);
    return value;
}
