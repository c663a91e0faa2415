/* A command's arguments. Option names are never abbreviated. */
#include "cli/parse.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/help.h"

/* The word is "--name", "--name=value", "-x" or "-xvalue"; *attached is that value. */
static const CordonOption *match(const CordonOption *table, const char *word, const char **attached)
{
    gboolean is_long = word[1] == '-';
    gsize length = is_long ? strcspn(word + 2, "=") : 0;

    for (; table && table->name; table++) {
        if (is_long && strlen(table->name) == length && !strncmp(table->name, word + 2, length)) {
            *attached = word[2 + length] ? word + 3 + length : NULL;
            return table;
        }
        if (!is_long && table->letter == word[1]) {
            *attached = word[2] ? word + 2 : NULL;
            return table;
        }
    }
    return NULL;
}

/* Returns: the name of the option that @word may be a slip for, or NULL. */
static const char *nearest_option(const CordonCommand *command, const char *word)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const CordonOption *tables[] = { command->options, command->settings };

    if (strlen(typed) <= 2)
        return NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const CordonOption *option = tables[i]; option && option->name; option++)
            g_ptr_array_add(names, (char *)option->name);
    return cordon_text_nearest(typed + strspn(typed, "-"), (const char *const *)names->pdata);
}

static gboolean fail_unknown(const CordonCommand *command, const char *word, GError **error)
{
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    gboolean takes_command = command->takes_rest && strstr(command->usage, "-- PATH") == NULL;
    const char *nearest = nearest_option(command, word);

    if (nearest)
        return cordon_fail(error, "unknown option %s; did you mean --%s?%s", typed, nearest,
                           command->passes_on ? " If it is the agent's, put it after \"--\"" : "");
    return cordon_fail(error, "unknown option %s; %ssee `cordon %s --help`", typed,
                       takes_command ? "put the command after \"--\", or " : "", command->name);
}

/* By its look alone, so that a port out of range is an error and not a prompt. */
static gboolean looks_like_port(const char *value)
{
    return value && g_ascii_isdigit(value[0]) && value[strspn(value, "0123456789:.")] == '\0';
}

/* Stricter than a suggestion, which would take an agent's --max-turns for --max-tokens. */
static gboolean is_slip(const CordonCommand *command, const char *word)
{
    const char *name = word + strspn(word, "-");
    g_autofree char *typed = g_strndup(name, strcspn(name, "="));
    const char *nearest = nearest_option(command, word);

    return nearest && cordon_text_distance(typed, nearest) <= 2;
}

/*
 * Whether the option at *word is for the program in the guest. A slip for one of ours is not:
 * passed on, a mistyped --untrusted would start the run with all its grants.
 */
static gboolean is_passed_on(const CordonCommand *command, char **word)
{
    const char *value = NULL;

    if (!command->passes_on || g_strv_contains(CORDON_STRV("--", "--help", "-h"), *word) ||
        is_slip(command, *word))
        return FALSE;
    if (g_str_has_prefix(*word, "-p"))
        return !looks_like_port((*word)[2] ? *word + 2 : word[1]);
    return !match(command->options, *word, &value) && !match(command->settings, *word, &value);
}

/* Takes the option at **cursor, and moves the cursor if its value is the next word. */
static gboolean take_option(const CordonCommand *command, char ***cursor, GArray *options,
                            GArray *flags, GError **error)
{
    const char *value = NULL;
    const CordonOption *own = match(command->options, **cursor, &value);
    const CordonOption *option = own ? own : match(command->settings, **cursor, &value);

    if (!option)
        return fail_unknown(command, **cursor, error);
    if (value && !option->argument)
        return cordon_fail(error, "--%s takes no value", option->name);
    if (!value && option->argument && !cordon_option_is_optional(option)) {
        value = *++*cursor;
        if (!value || g_str_equal(value, "--"))
            return cordon_fail(error, "--%s needs a value: --%s %s", option->name, option->name,
                               option->argument);
    }
    /* As the agents themselves read "--resume ID". */
    if (!value && own && command->passes_on && option->argument && (*cursor)[1] &&
        *(*cursor)[1] != '-')
        value = *++*cursor;
    CordonFlag flag = { option->name, value };
    g_array_append_val(own ? options : flags, flag);
    return TRUE;
}

static gboolean check_words(const CordonCommand *command, const CordonArgs *args, GError **error)
{
    if (args->n_words > command->max_words)
        return cordon_fail(error, "unexpected argument \"%s\"; usage: cordon %s %s",
                           args->words[command->max_words], command->name, command->usage);
    if (args->n_words < command->min_words)
        return cordon_fail(error, "an argument is missing; usage: cordon %s %s", command->name,
                           command->usage);
    return TRUE;
}

int cordon_parse_and_run(const CordonMenu *menu, const CordonCommand *command, char **argv,
                         GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autoptr(GArray) options = g_array_sized_new(TRUE, TRUE, sizeof(CordonFlag), 1);
    g_autoptr(GArray) flags = g_array_sized_new(TRUE, TRUE, sizeof(CordonFlag), 1);
    CordonArgs args = { .name = argv[0], .menu = menu };
    gboolean only_words = FALSE;

    for (char **word = argv + 1; *word && !args.rest; word++) {
        if (only_words || (*word)[0] != '-' || (*word)[1] == '\0' || is_passed_on(command, word)) {
            g_ptr_array_add(words, *word);
        } else if (g_str_equal(*word, "--")) {
            only_words = TRUE;
            args.rest = command->takes_rest ? (const char *const *)word + 1 : NULL;
        } else if (g_str_equal(*word, "--help") || g_str_equal(*word, "-h")) {
            cordon_help_command(command);
            return 0;
        } else if (!take_option(command, &word, options, flags, error)) {
            return -1;
        }
    }
    if (command->passes_on) {
        args.n_passed = words->len;
        for (; args.rest && *args.rest; args.rest++)
            g_ptr_array_add(words, (char *)*args.rest);
        args.rest = (const char *const *)words->pdata;
    } else {
        args.words = (const char *const *)words->pdata;
        args.n_words = words->len;
    }
    args.options = &g_array_index(options, CordonFlag, 0);
    args.flags = &g_array_index(flags, CordonFlag, 0);
    return check_words(command, &args, error) ? command->run(&args, error) : -1;
}
