/*
 * Of the files that a command names only scripts are brought. The rest are as likely to be a token
 * that it reads or a log that it writes.
 */
#include "agent/kit-commands.h"

#include "agent/telltale.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

/* A path in shell text, in or out of quotes. "$HOME"/x is taken from its slash on. */
#define PATH_IN_SHELL \
    "(?<![^\\s;&|(=`])(?:\"(?:\\$HOME|\\$\\{HOME\\})\"/[^\\s;&|()<>`]*+|" \
    "\"(?:\\$HOME|\\$\\{HOME\\})?/[^\"$`]*+\"|'/[^']*+'|" \
    "(?:~|\\$HOME|\\$\\{HOME\\})?/(?:[^\\s;&|()<>`\"'$\\\\]|\\\\.)++)"
/* Wherever the host has these, an image has them on its PATH or not at all. */
#define RUNNER "^(?:(?:ba|z|da)?sh|env|node|npx|npm|python3?|uvx?|bunx?|deno|ruby|perl|git|jq)$"
#define IN_DEFAULT_IMAGE "^(?:(?:ba|da)?sh|env|node|npx|npm|python3?|uvx?|perl|git|jq)$"
#define IN_EVERY_IMAGE "^/(?:s?bin|usr(?!/local)|dev|etc|proc|tmp(?=/?$))(?:/|$)"

typedef struct {
    const CordonKitSheet *sheet;
    const char *key;
    gboolean can_run;
} Command;

static gboolean is(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Returns: the folder of the package that @real is part of, without which it would not run. */
static char *package_of(const CordonKit *kit, const char *real)
{
    static const char *const marks[] = { "node_modules", "pyproject.toml", "pyvenv.cfg" };
    g_autofree char *folder = g_strdup(real);

    for (; !cordon_path_is_within(kit->home, folder); *strrchr(folder, '/') = '\0') {
        for (gsize i = 0; i < G_N_ELEMENTS(marks); i++) {
            g_autofree char *mark = g_build_filename(folder, marks[i], NULL);

            if (g_file_test(mark, G_FILE_TEST_EXISTS))
                return g_steal_pointer(&folder);
        }
    }
    return NULL;
}

static void note_host_only(const CordonKitSheet *sheet, const char *key, const char *path,
                           const char *fix)
{
    g_autofree char *shown = cordon_kit_show(sheet->kit, path);

    cordon_sheet_leave(sheet, key, "%s is only on the host; %s", shown, fix);
}

static char *advise_sharing(const CordonKit *kit, const char *folder)
{
    g_autofree char *shown = cordon_kit_show(kit, folder);

    return g_strconcat("add --ro ", shown, NULL);
}

static char *advise(const CordonKit *kit, const char *path, gboolean is_program)
{
    if (is_program)
        return g_strdup("install it with `setup:`, and name it without a path");
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? advise_sharing(kit, path)
                                                 : cordon_kit_advise_bring(kit, path);
}

/* Returns: what the guest calls the path @word, or NULL if that stays as it is. */
static char *adapt_word(Command *command, const char *word, gboolean is_program)
{
    CordonKit *kit = command->sheet->kit;
    g_autofree char *path = cordon_kit_expand(kit, word);
    g_autofree char *real = path != NULL ? realpath(path, NULL) : NULL;

    if (real != NULL && cordon_kit_is_shared(kit, real))
        return g_steal_pointer(&real);
    if (path == NULL || (is(IN_EVERY_IMAGE, path) && !cordon_path_is_within(path, kit->home)))
        return NULL;

    g_autofree char *name = g_path_get_basename(path), *place = cordon_kit_place(kit, path);
    if (is_program && is(RUNNER, name))
        return g_steal_pointer(&name);
    if (real == NULL)
        return NULL;

    gboolean is_script = cordon_is_script(real), is_in = g_hash_table_contains(kit->files, place);
    g_autofree char *package = is_script && !is_in ? package_of(kit, real) : NULL;
    if (is_in || (is_script && package == NULL)) {
        char *in_guest = cordon_kit_fetch(kit, &command->sheet->source, path, NULL);

        command->can_run &= in_guest != NULL;
        return in_guest;
    }

    g_autofree char *fix =
        package != NULL ? advise_sharing(kit, package) : advise(kit, path, is_program);
    command->can_run &= !is_program && !is_script;
    note_host_only(command->sheet, command->key, path, fix);
    return NULL;
}

static gboolean adapt_match(const GMatchInfo *match, GString *text, gpointer data)
{
    g_autofree char *old = g_match_info_fetch(match, 0), *word = g_shell_unquote(old, NULL);
    g_autofree char *new = word != NULL ? adapt_word(data, word, text->len == 0) : NULL;
    g_autofree char *quoted = new != NULL &&is("[^\\w/.+-]", new) ? g_shell_quote(new) : NULL;

    g_string_append(text, quoted != NULL ? quoted : new != NULL ? new : old);
    return FALSE;
}

/* The guest has the usual folders, and none of the variables that move them. */
static char *spell_out_moved(const CordonKit *kit, const char *text)
{
    GString *plain = g_string_new(text);

    for (char **moved = kit->profile->moved; *moved != NULL; moved += 2) {
        g_autofree char *braced = g_strdup_printf("${%s}/", moved[1] + strlen("$"));
        g_autofree char *bare = g_strconcat(moved[1], "/", NULL);
        const char *value = g_getenv(moved[1] + strlen("$"));
        g_autofree char *folder = value != NULL ? g_strconcat(value, "/", NULL) : NULL;

        if (folder != NULL) {
            g_string_replace(plain, braced, folder, 0);
            g_string_replace(plain, bare, folder, 0);
        }
    }
    return g_string_free(plain, FALSE);
}

static void adapt_shell(Command *command, json_t *string)
{
    g_autoptr(GRegex) regex = g_regex_new(PATH_IN_SHELL, 0, 0, NULL);
    g_autofree char *old = spell_out_moved(command->sheet->kit, json_string_value(string));
    g_autofree char *new = g_regex_replace_eval(regex, old, -1, 0, 0, adapt_match, command, NULL);

    json_string_set(string, new);
}

static void adapt_string(Command *command, json_t *string, gboolean is_program)
{
    const char *old = json_string_value(string);
    int option = old != NULL && is("^--[\\w-]+=", old) ? (int)strcspn(old, "=") + 1 : 0;
    g_autofree char *path = old != NULL ? adapt_word(command, old + option, is_program) : NULL;
    g_autofree char *new = path != NULL ? g_strdup_printf("%.*s%s", option, old, path) : NULL;

    if (new != NULL)
        json_string_set(string, new);
    else if (old != NULL && !is_program && old[0] != '/' && strchr(old, ' ') != NULL)
        adapt_shell(command, string); /* as after sh -c */
}

/* A script of the user's own, found by its name on the host's PATH, comes like any other. */
static void adapt_bare_program(Command *command, json_t *string, gboolean is_shell)
{
    const char *text = json_string_value(string);
    g_autofree char *name = g_strndup(text, strcspn(text, " "));
    g_autofree char *path =
        is("^[\\w.-]+$", name) && !is(IN_DEFAULT_IMAGE, name) ? g_find_program_in_path(name) : NULL;

    if (path == NULL || (is(IN_EVERY_IMAGE, path) && is_shell))
        return;

    g_autofree char *real = realpath(path, NULL);
    g_autofree char *package = real != NULL ? package_of(command->sheet->kit, real) : NULL;
    if (command->sheet->source.is_own && real != NULL && package == NULL &&
        cordon_is_script(real) && cordon_path_is_within(real, command->sheet->kit->home)) {
        g_autofree char *quoted = is_shell ? g_shell_quote(path) : g_strdup(path);
        g_autofree char *whole = g_strconcat(quoted, text + strlen(name), NULL);

        json_string_set(string, whole);
    } else {
        cordon_sheet_leave(command->sheet, command->key,
                           "the program %s; if the image lacks it, install it with `setup:`", name);
    }
}

static void adapt_words(Command *command, json_t *words, gboolean has_program)
{
    if (has_program && json_is_string(json_array_get(words, 0)))
        adapt_bare_program(command, json_array_get(words, 0), FALSE);
    for (gsize i = 0; i < json_array_size(words); i++)
        adapt_string(command, json_array_get(words, i), has_program && i == 0);
}

gboolean cordon_sheet_adapt_command(const CordonKitSheet *sheet, json_t *entry, const char *key)
{
    Command command = { sheet, key, TRUE };
    json_t *program = json_is_object(entry) ? json_object_get(entry, "command") : entry;
    json_t *args = json_object_get(entry, "args"), *folder = json_object_get(entry, "cwd");

    if (json_is_string(program) && cordon_sheet_is_telltale(sheet, json_string_value(program)))
        return cordon_sheet_leave(sheet, key,
                                  "its command looks as if it holds a credential; have it read "
                                  "from a variable, and add --secret NAME@HOST");
    if (json_is_array(program)) {
        adapt_words(&command, program, TRUE);
    } else if (json_is_string(program)) {
        adapt_bare_program(&command, program, args == NULL);
        if (args == NULL)
            adapt_shell(&command, program);
        else
            adapt_string(&command, program, TRUE);
    }
    adapt_words(&command, args, FALSE);
    /* What a guest wrote stays either way, or it could learn which files the host has. */
    return (command.can_run || !sheet->source.is_own) &&
           (folder == NULL || cordon_sheet_adapt_path(sheet, folder, key));
}

gboolean cordon_sheet_adapt_path(const CordonKitSheet *sheet, json_t *value, const char *key)
{
    const char *text = json_string_value(value);

    if (text == NULL)
        return TRUE;

    g_autofree char *whole = cordon_kit_expand(sheet->kit, text);
    g_autofree char *above = g_path_get_dirname(sheet->source.path);
    g_autofree char *path = g_canonicalize_filename(whole != NULL ? whole : text, above);
    gboolean is_file = g_file_test(path, G_FILE_TEST_IS_REGULAR);

    /* A relative path may just as well start at the project. */
    if (whole == NULL && !is_file)
        return TRUE;

    g_autofree char *folder = g_strndup(path, strcspn(path, "*?"));
    if (!g_str_equal(folder, path))
        *strrchr(folder, '/') = '\0';
    g_autofree char *real = realpath(folder, NULL);
    if (real == NULL)
        return FALSE;
    if (!is_file && !cordon_kit_is_shared(sheet->kit, real)) {
        g_autofree char *fix = advise_sharing(sheet->kit, folder);

        note_host_only(sheet, key, path, fix);
        return FALSE;
    }

    g_autofree char *in_guest = is_file ? cordon_kit_fetch(sheet->kit, &sheet->source, path, NULL)
                                        : g_strconcat(real, path + strlen(folder), NULL);
    return in_guest != NULL && json_string_set(value, in_guest) == 0;
}
