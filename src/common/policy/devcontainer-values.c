#include "policy/devcontainer-values.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

#define PLAIN G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.,/:@%"

enum {
    SEARCHED_MAX = 256 /* a longer list of what is ignored may repeat itself */
};

const char *const cordon_create_commands[] = {
    "onCreateCommand",
    "updateContentCommand",
    "postCreateCommand",
    NULL,
};

static gboolean is_command(const char *key)
{
    return g_strv_contains(cordon_create_commands, key) || g_str_equal(key, CORDON_START_COMMAND);
}

static char *quote(const char *word)
{
    return *word && !word[strspn(word, PLAIN)] ? g_strdup(word) : g_shell_quote(word);
}

/* How far a shell's text has been read, so that a long one is read only once. */
typedef struct {
    gsize at;
    char open;
} Shell;

/* Returns: the quote that is open at the end of @line, or "". */
static const char *open_quote(Shell *shell, const GString *line)
{
    for (; shell->at < line->len; shell->at++) {
        char next = line->str[shell->at];

        if (next == '\\' && shell->open != '\'')
            shell->at++;
        else if (next == shell->open)
            shell->open = '\0';
        else if (!shell->open && (next == '"' || next == '\''))
            shell->open = next;
    }
    return !shell->open ? "" : shell->open == '"' ? "\"" : "'";
}

/* The project's path is the user's, not the author's, so in a command it stays one word. */
static void append_name(GString *to, const char *name, Shell *shell)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1), *word = quote(valid);
    const char *around = shell ? open_quote(shell, to) : "";

    if (shell && word[0] == '\'')
        g_string_append_printf(to, "%s%s%s", around, word, around);
    else
        g_string_append(to, valid);
}

static gboolean append_folder(GString *to, const char *name, const char *project, Shell *shell)
{
    g_autofree char *base = g_path_get_basename(project);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);

    if (g_str_equal(name, "localWorkspaceFolder") || g_str_equal(name, "containerWorkspaceFolder"))
        append_name(to, project, shell);
    else if (g_str_equal(name, "localWorkspaceFolderBasename") ||
             g_str_equal(name, "containerWorkspaceFolderBasename"))
        append_name(to, base, shell);
    else if (g_str_equal(name, "devcontainerId"))
        g_string_append_len(to, id, 52);
    else
        return FALSE;
    return TRUE;
}

static void note_ignored(GPtrArray *ignored, const char *kind, const char *name)
{
    g_autofree char *text = g_strdup_printf("${%s:%s}", kind, name);

    if (ignored->len >= SEARCHED_MAX ||
        !g_ptr_array_find_with_equal_func(ignored, text, g_str_equal, NULL))
        g_ptr_array_add(ignored, g_steal_pointer(&text));
}

/* Returns: FALSE if @variable is not one of the specification's, as a shell's ${HOME} is not. */
static gboolean append_variable(GString *to, const char *variable, const CordonVariables *variables,
                                Shell *shell)
{
    g_auto(GStrv) parts = g_strsplit(variable, ":", 3);
    const char *value = NULL;

    if (!parts[0] || !parts[1])
        return append_folder(to, variable, variables->project, shell);
    if (g_str_equal(parts[0], "containerEnv") && variables->env)
        value = g_environ_getenv(variables->env, parts[1]);
    else if (!g_str_equal(parts[0], "localEnv") && !g_str_equal(parts[0], "env"))
        return FALSE;
    else if (variables->ignored)
        note_ignored(variables->ignored, parts[0], parts[1]);

    g_autofree char *valid = g_utf8_make_valid(value ? value : parts[2] ? parts[2] : "", -1);
    g_string_append(to, valid);
    return TRUE;
}

static json_t *substitute_text(const char *text, const CordonVariables *variables, gboolean shell)
{
    g_autoptr(GString) result = g_string_new(NULL);
    Shell quoting = { 0 };

    for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
         text = end + 1) {
        g_autofree char *variable = g_strndup(start + 2, (gsize)(end - start - 2));

        g_string_append_len(result, text, start - text);
        if (!append_variable(result, variable, variables, shell ? &quoting : NULL))
            g_string_append_len(result, start, end + 1 - start);
    }
    g_string_append(result, text);
    return json_string(result->str);
}

static json_t *substitute(json_t *value, const CordonVariables *variables, gboolean shell)
{
    const char *key;
    json_t *item;

    if (json_is_string(value))
        return substitute_text(json_string_value(value), variables, shell);

    json_t *copy = json_copy(value);
    for (gsize i = 0; i < json_array_size(value); i++)
        json_array_set_new(copy, i, substitute(json_array_get(value, i), variables, FALSE));
    json_object_foreach (value, key, item)
        json_object_set_new(copy, key, substitute(item, variables, shell));
    return copy;
}

json_t *cordon_devcontainer_substitute(json_t *settings, const CordonVariables *variables)
{
    json_t *copy = json_object(), *value;
    const char *key;

    json_object_foreach (settings, key, value)
        json_object_set_new(copy, key, substitute(value, variables, is_command(key)));
    return copy;
}

char *cordon_devcontainer_text(const json_t *value)
{
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return g_strdup_printf("%.15g", json_real_value(value));
    return json_is_boolean(value) ? g_strdup(json_is_true(value) ? "true" : "false") : NULL;
}

gboolean cordon_devcontainer_check_type(const json_t *settings, const char *key, json_type type,
                                        GError **error)
{
    const json_t *value = json_object_get(settings, key);

    return !value || json_is_null(value) || json_typeof(value) == type ||
           cordon_fail(error, "%s: expected %s", key,
                       type == JSON_STRING  ? "a string"
                       : type == JSON_ARRAY ? "a list, as in [...]"
                                            : "an object, as in {...}");
}

gboolean cordon_devcontainer_check_map(const json_t *settings, const char *key, GError **error)
{
    const char *name;
    json_t *value;

    json_object_foreach (json_object_get(settings, key), name, value) {
        g_autofree char *shown = cordon_text_escape(name);

        if (!*name || strchr(name, '=') || json_is_array(value) || json_is_object(value))
            return cordon_fail(error, "%s: \"%s\": expected a name and a string", key, shown);
    }
    return cordon_devcontainer_check_type(settings, key, JSON_OBJECT, error);
}

static gboolean is_sound_command(json_t *command, gboolean top)
{
    const char *name;
    json_t *part;

    for (gsize i = 0; i < json_array_size(command); i++) {
        if (!json_is_string(json_array_get(command, i)))
            return FALSE;
    }
    json_object_foreach (command, name, part) {
        if (!top || !is_sound_command(part, FALSE))
            return FALSE;
    }
    return !json_is_number(command) && !json_is_boolean(command);
}

gboolean cordon_devcontainer_check_values(json_t *settings, GError **error)
{
    const char *key;
    json_t *value;

    json_object_foreach (settings, key, value) {
        if (is_command(key) && !is_sound_command(value, TRUE))
            return cordon_fail(
                error, "%s: expected a string, a list of strings, or an object of those", key);
    }
    return cordon_devcontainer_check_map(settings, "containerEnv", error) &&
           cordon_devcontainer_check_map(settings, "remoteEnv", error);
}

/* A string gets a shell of its own, so that it runs without -e and can leave nothing open. */
static char *single_command(const json_t *command)
{
    const char *text = json_string_value(command);
    GString *line = g_string_new(NULL);

    if (text && *text) {
        g_autofree char *word = quote(text);
        g_string_printf(line, " sh -c %s", word);
    }
    for (gsize i = 0; i < json_array_size(command); i++) {
        g_autofree char *word = quote(json_string_value(json_array_get(command, i)));
        g_string_append_printf(line, " %s", word);
    }
    return line->len > 0 ? g_strchug(g_string_free(line, FALSE)) : g_string_free(line, TRUE);
}

char *cordon_devcontainer_command(json_t *command)
{
    g_autoptr(GString) started = g_string_new(NULL);
    const char *name;
    json_t *part;

    json_object_foreach (command, name, part) {
        g_autofree char *line = single_command(part);

        if (line)
            g_string_append_printf(started, "%s & set -- \"$@\" $!; ", line);
    }
    if (started->len == 0)
        return single_command(command);
    return g_strdup_printf("(set --; %sfailed=0; for job; do wait $job || failed=$?; done; "
                           "exit $failed)",
                           started->str);
}
