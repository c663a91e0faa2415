/* cordon serve */
#include "base/dirs.h"
#include "base/error.h"
#include "cli/command.h"
#include "policy/policy.h"

#include <unistd.h>

static const CordonOption options[] = {
    { "port", 0, "N", "Listen on this port instead of a free one" },
    { "max-sandboxes", 0, "N", "Let this many sandboxes run at once instead of 64" },
    { NULL },
};

static gboolean add_number(GStrvBuilder *words, const CordonArgs *args, const char *name,
                           const char *usual, guint least, GError **error)
{
    const char *value = cordon_args_has(args, name) ? cordon_args_value(args, name) : usual;

    g_strv_builder_add(words, value);
    return g_ascii_string_to_unsigned(value, 10, least, G_MAXUINT16, NULL, NULL) ||
           cordon_fail(error, "--%s takes a number from %u to %u, not \"%s\"", name, least,
                       G_MAXUINT16, value);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-serve");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add(words, program);
    if (!add_number(words, args, "port", "0", 0, error) ||
        !add_number(words, args, "max-sandboxes", "64", 1, error))
        return CORDON_EXIT_FAILURE;
    for (const CordonFlag *flag = args->flags; flag->name != NULL; flag++) {
        g_autofree char *word = g_strjoin("=", flag->name, flag->value, NULL);

        g_strv_builder_add(words, word);
    }

    g_auto(GStrv) argv = g_strv_builder_end(words);
    execv(program, argv);
    return cordon_fail_errno(error, "cannot start %s", program);
}

const CordonCommand cordon_command_serve = {
    .name = "serve",
    .usage = "[--port N] [OPTIONS]",
    .summary = "Serve sandboxes to programs that speak E2B's API",
    .description = "Listens on 127.0.0.1, and prints the three variables that point E2B's own\n"
                   "clients at it. Each sandbox is a lasting workspace with none of the host's\n"
                   "files, so the options about a project do not apply. The others fix the most\n"
                   "that a sandbox gets: a client can narrow that, and never widen it. Sandboxes\n"
                   "and the key outlive the server.",
    .examples = "cordon serve --port 4000 --allow @pip\neval \"$(cordon serve &)\"",
    .options = options,
    .settings = cordon_policy_options,
    .run = run,
};
