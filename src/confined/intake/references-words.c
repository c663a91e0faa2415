/*
 * Hooks are written in a dozen languages, and none is parsed here. A text is cut into words, and
 * each is tried as a path. It counts if it looks like a script, follows an interpreter or names a
 * program. Instructions for agents mention files all the time, so in prose only "@path" counts.
 *
 * In a shell's language it is also known where a command starts. There, comments are passed over,
 * and so are the arguments of programs that are known not to run them. Any other program might.
 */
#include "intake/references-words.h"

#include "base/path.h"
#include "base/process.h"
#include "changes/path.h"
#include "intake/references-make.h"
#include "intake/references-python.h"
#include "intake/references-tools.h"
#include "intake/tool-configs.h"

#include <string.h>

#define TEXT_SIZE_MAX (256 * 1024)
#define WORD_MAX 512
#define MAKE_ARGS_MAX 32
#define SEPARATORS " \t\r\n\"'`\\;&|()<>=,[]{}"

static const char *const script_suffixes[] = { ".sh",  ".bash", ".zsh", ".fish", ".py",  ".js",
                                               ".mjs", ".cjs",  ".ts",  ".mts",  ".cts", ".rb",
                                               ".pl",  ".php",  ".lua", ".ps1",  ".nix", ".env",
                                               ".el",  ".vim",  ".jar", ".r",    ".cmd", ".bat",
                                               ".awk", NULL };
/* Each runs the file that it is given, whatever its name. */
static const char *const interpreters[] = { ".",
                                            "source",
                                            "sh",
                                            "bash",
                                            "zsh",
                                            "dash",
                                            "node",
                                            "tsx",
                                            "ts-node",
                                            "zx",
                                            "perl",
                                            "ruby",
                                            "php",
                                            "python",
                                            "python3",
                                            "dotenv",
                                            "dotenv_if_exists",
                                            "source_env",
                                            "source_env_if_exists",
                                            NULL };
/* Each starts the command that follows it. */
static const char *const wrappers[] = { "if",   "then", "else", "elif", "do",        "while", "!",
                                        "exec", "env",  "time", "nice", "command",   "xargs", "npx",
                                        "bunx", "uvx",  "-",    "@",    "cross-env", NULL };
/* Each only reads, writes or prints what it is given, unless that is its configuration. */
static const char *const readers[] = {
    "echo",         "printf",    "test",       "rm",    "rimraf",  "mkdir",  "touch",
    "chmod",        "grep",      "diff",       "cmp",   "wc",      "ls",     "cc",
    "gcc",          "clang",     "c++",        "g++",   "tsc",     "babel",  "swc",
    "esbuild",      "rollup",    "tsup",       "ncc",   "webpack", "terser", "uglifyjs",
    "browserify",   "eslint",    "prettier",   "biome", "oxlint",  "xo",     "standard",
    "jshint",       "stylelint", "ruff",       "black", "isort",   "flake8", "pylint",
    "mypy",         "pyright",   "shellcheck", "shfmt", "rubocop", "gofmt",  "rustfmt",
    "clang-format", "codespell", NULL
};
static const char *const git_readers[] = { "add", "diff", "ls-files", "status", "grep", NULL };
static const char *const loading_options[] = { "-c",       "-r",       "-f",         "--require",
                                               "--import", "--loader", "--plugin",   "--plugins",
                                               "--format", "--parser", "--rulesdir", "-t",
                                               "-p",       NULL };

/* Each is followed by the name of a package script; the second kind, by several. */
static const char *const runners[] = { "npm", "yarn", "pnpm", "bun", "composer", "--run", NULL };
static const char *const batch_runners[] = { "run-s", "run-p", "npm-run-all", "concurrently",
                                             "turbo", "lerna", "nx",          NULL };
static const char *const runner_fillers[] = { "run",       "run-script", "args",    "script",
                                              "workspace", "workspaces", "foreach", "recursive",
                                              ":",         NULL };
static const char *const runner_places[] = { "--prefix", "--cwd", "--dir",       "-C",
                                             "--filter", "-F",    "--workspace", "workspace",
                                             "-w",       NULL };
static const char *const other_packages[] = { "-r",           "--recursive", "recursive", "-ws",
                                              "--workspaces", "workspaces",  "turbo",     "lerna",
                                              "nx",           NULL };

/* Task runners whose files are read whole. */
static const struct {
    const char *program, *file;
} task_files[] = {
    { "just", "justfile" },      { "just", "Justfile" },      { "just", ".justfile" },
    { "task", "Taskfile.yml" },  { "task", "Taskfile.yaml" }, { "rake", "Rakefile" },
    { "tox", "tox.ini" },        { "nox", "noxfile.py" },     { "gulp", "gulpfile.js" },
    { "grunt", "Gruntfile.js" },
};

typedef struct {
    const char *text;
    gboolean starts; /* a command, or outside a shell anything that may be one */
    gboolean opens;  /* a quoted string */
    gboolean quoted;
    gboolean assigns; /* "=" follows */
} Word;

typedef struct {
    CordonReferences *references;
    CordonOrigin origin;
    const char *previous;
    char *cwd; /* where the last `cd` led */
    gboolean expects_program, inert, loops, after_interpreter;
    gboolean after_runner, after_batch_runner, other_package;
    gboolean after_python, expects_module;
} Reading;

static gboolean has_suffix(const char *path, const char *const *suffixes)
{
    const char *dot = strrchr(cordon_change_path_name(path), '.');
    g_autofree char *suffix = g_ascii_strdown(dot != NULL ? dot : "", -1);

    return g_strv_contains(suffixes, suffix);
}

gboolean cordon_references_is_script(const char *path)
{
    return has_suffix(path, script_suffixes);
}

CordonTextKind cordon_references_kind(const char *path, const char *text)
{
    const char *name = cordon_change_path_name(path);
    g_autofree char *first = g_strndup(text, MIN(strcspn(text, "\n"), WORD_MAX));

    if (g_str_has_prefix(first, "#!"))
        return strstr(first, "python") ? CORDON_TEXT_PYTHON
               : strstr(first, "sh")   ? CORDON_TEXT_SHELL
                                       : CORDON_TEXT_OTHER;
    if (has_suffix(name, CORDON_STRV(".md", ".mdc", ".txt", ".rst")) ||
        g_str_has_suffix(name, "rules"))
        return CORDON_TEXT_PROSE;
    if (cordon_tool_config_is_nested(name))
        return CORDON_TEXT_LINTER;
    if (g_regex_match_simple("^(rollup|webpack|vite|tsup)\\.(.*\\.)?config\\.", name, G_REGEX_RAW,
                             0))
        return CORDON_TEXT_BUNDLE;
    if (g_str_has_suffix(name, ".py"))
        return CORDON_TEXT_PYTHON;
    return has_suffix(name, CORDON_STRV("", ".sh", ".bash", ".zsh", ".envrc")) ? CORDON_TEXT_SHELL
                                                                               : CORDON_TEXT_OTHER;
}

/* Cuts @text up in place. */
static GArray *split(char *text, gboolean shell)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Word));
    Word next = { .starts = TRUE };
    char quote = '\0', before = '\n';

    for (char *c = text; *c != '\0'; c++) {
        if (shell && *c == '#' && quote == '\0' && g_ascii_isspace(before))
            c += strcspn(c, "\n");

        gsize length = strcspn(c, SEPARATORS);
        char end = c[length];

        c[length] = '\0';
        if (length > 0 && length <= WORD_MAX) {
            g_array_append_val(words, ((Word){ c, next.starts, next.opens, quote, end == '=' }));
            next = (Word){ .starts = !shell && c[length - 1] == ':' };
        }
        c += length;
        if (end == '\0')
            break;
        if ((end == '"' || end == '\'') && (quote == '\0' || quote == end)) {
            quote = quote == end ? '\0' : end;
            next.opens = quote != '\0';
        }
        if (strchr(";&|(`", end) != NULL || (end == '\n' && (length > 0 || before != '\\')))
            next.starts = TRUE;
        /* A quote may span lines, and then what looks like a comment may be none. */
        if (end == '\n' && !shell)
            quote = '\0';
        before = end;
    }
    return words;
}

/* Cuts "$PROJECT_DIR/" or "${workspaceFolder}/" off the front. */
static const char *strip_variable(const Reading *reading, const char *word)
{
    const char *slash = strchr(word, '/');

    if (cordon_path_is_within(word, reading->references->survey->changes->project))
        return word;
    return slash != NULL && (*word == '$' || *word == '/') ? slash + 1 : word;
}

static CordonOrigin after_cd(const Reading *reading)
{
    CordonOrigin origin = reading->origin;

    origin.folder = reading->cwd != NULL ? reading->cwd : origin.folder;
    return origin;
}

static void try(const Reading *reading, const char *word, CordonNaming naming)
{
    const CordonOrigin moved = after_cd(reading);

    cordon_references_try(reading->references, &reading->origin, word, naming);
    cordon_references_try(reading->references, &moved, word, naming);
}

static gboolean is_relative(const char *word)
{
    return g_str_has_prefix(word, "./") || g_str_has_prefix(word, "../");
}

/* What `node a` and `require("./a")` leave unsaid. */
static void try_module(const Reading *reading, const char *word)
{
    static const char *const suffixes[] = { ".js", ".ts", ".cjs", "/index.js", "/index.ts", NULL };
    gboolean is_import = reading->origin.kind != CORDON_TEXT_SHELL && is_relative(word);

    /* A shell adds no suffix. In "sh", a new line and ". FILE", the dot is not ./index.js. */
    if (g_strv_contains(CORDON_STRV("sh", "bash"), reading->previous))
        return;
    for (guint i = 0; (reading->after_interpreter || is_import) && suffixes[i] != NULL; i++) {
        g_autofree char *file = g_strconcat(word + strspn(word, "/"), suffixes[i], NULL);

        try(reading, file, CORDON_NAMED_SCRIPT);
    }
}

static CordonNaming classify(const Reading *reading, const char *word)
{
    const char *previous = reading->previous;

    if (g_strv_contains(CORDON_STRV("PATH_add", "run-parts", "core.hooksPath"), previous))
        return CORDON_NAMED_FOLDER;
    if (cordon_references_is_script(word) || reading->after_interpreter ||
        (g_str_equal(previous, "run") && g_str_has_suffix(word, ".go")) ||
        (strchr(word, '/') != NULL && strchr(cordon_change_path_name(word), '.') == NULL))
        return CORDON_NAMED_SCRIPT;
    return CORDON_NAMED_MAYBE;
}

/* Whether @word is known to be no more than data where it stands. */
static gboolean is_data(const Reading *reading, const char *word)
{
    const char *previous = reading->previous;

    if (reading->after_interpreter)
        return FALSE;
    if (reading->origin.kind == CORDON_TEXT_LINTER && is_relative(word))
        return FALSE;
    if (reading->origin.kind == CORDON_TEXT_BUNDLE || reading->origin.kind == CORDON_TEXT_LINTER)
        return !g_strv_contains(CORDON_STRV("import", "from", "require", "execSync"), previous);
    if (reading->inert)
        return !g_strv_contains(loading_options, previous) && strstr(previous, "config") == NULL;
    /* The "install" of `apt-get install` is not the script of that name. */
    return reading->origin.kind == CORDON_TEXT_SHELL && !reading->expects_program &&
           !reading->loops && strpbrk(word, "/.") == NULL && *previous != '-' &&
           classify(reading, word) == CORDON_NAMED_MAYBE;
}

static void read_path(const Reading *reading, const char *word)
{
    const char *path = strip_variable(reading, word);
    const char *name = cordon_change_path_name(path);

    if (is_data(reading, word))
        return;
    try(reading, path, classify(reading, word));
    try_module(reading, path);

    /* for hook in hooks.d/ *.sh */
    if (reading->loops && name != path && (g_str_equal(name, "*") || g_str_equal(name, "*.sh"))) {
        g_autofree char *folder = cordon_change_path_parent(path);

        try(reading, folder, CORDON_NAMED_FOLDER);
    }
}

/* A colon parts the folders of $PATH, but may as well be part of a name. */
static void read_paths(const Reading *reading, const char *word)
{
    g_auto(GStrv) parts = strchr(word, ':') != NULL ? g_strsplit(word, ":", -1) : NULL;

    read_path(reading, word);
    for (guint i = 0; parts != NULL && parts[i] != NULL; i++) {
        if (*parts[i] != '\0')
            read_path(reading, parts[i]);
    }
}

static void read_script_name(Reading *reading, const char *word)
{
    gboolean is_place = g_strv_contains(runner_places, reading->previous);

    reading->other_package |= is_place || g_strv_contains(other_packages, word);
    if (g_strv_contains(runners, word)) {
        reading->after_runner = TRUE;
    } else if (g_strv_contains(batch_runners, word)) {
        reading->after_batch_runner = TRUE;
    } else if ((reading->after_runner || reading->after_batch_runner) && *word != '-' &&
               !g_strv_contains(runner_fillers, word)) {
        cordon_references_run_script(
            reading->references, reading->other_package ? NULL : reading->origin.package,
            g_str_equal(word, "t") ? "test" : word + (g_str_has_prefix(word, "npm:") ? 4 : 0));
        reading->after_runner = is_place;
    }
}

static void read_make(const Reading *reading, const Word *words, guint count)
{
    const CordonOrigin moved = after_cd(reading);
    const char *args[MAKE_ARGS_MAX + 1] = { NULL };
    gboolean shell = reading->origin.kind == CORDON_TEXT_SHELL;

    for (guint i = 1, n = 0; i < count && n < MAKE_ARGS_MAX && !(shell && words[i].starts); i++) {
        if (words[i].assigns && *words[i].text != '-')
            i++;
        else if (!g_strv_contains(CORDON_STRV("args", "args:", ":", "-"), words[i].text))
            args[n++] = words[i].text;
        /* In a list of settings, the line is the best guess at where the command ends. */
        if (n > 0 && i + 1 < count && words[i + 1].starts && !words[i + 1].opens)
            break;
    }
    cordon_references_read_make(reading->references, &reading->origin, args,
                                cordon_references_read);
    cordon_references_read_make(reading->references, &moved, args, cordon_references_read);
}

static void change_folder(Reading *reading, const char *word)
{
    const CordonOrigin from = after_cd(reading);
    g_autofree char *above = g_strdup(from.folder);
    char *found = NULL;

    /* A hook runs above its own folder, so the first place where there is such a folder wins. */
    do {
        found = cordon_survey_resolve(reading->references->survey, above,
                                      strip_variable(reading, word), FALSE);
        if (found != NULL && !cordon_survey_has_folder(reading->references->survey, found))
            g_clear_pointer(&found, g_free);
    } while (found == NULL && cordon_change_path_ascend(above));
    g_free(reading->cwd);
    reading->cwd = found;
    reading->other_package = TRUE;
}

/* @words[0] stands where a program may. */
static void read_program(Reading *reading, const Word *words, guint count)
{
    const char *program = cordon_change_path_name(words[0].text);
    const CordonOrigin moved = after_cd(reading);

    cordon_references_read_tool(reading->references, &reading->origin, program);
    cordon_references_read_tool(reading->references, &moved, program);
    if (g_str_equal(program, "make") || g_str_equal(program, "gmake"))
        read_make(reading, words, count);
    for (gsize i = 0; i < G_N_ELEMENTS(task_files); i++) {
        if (g_str_equal(program, task_files[i].program) && !words[0].assigns &&
            (reading->origin.kind == CORDON_TEXT_SHELL || (count > 1 && *words[1].text != ':')))
            try(reading, task_files[i].file, CORDON_NAMED_SCRIPT);
    }
}

/* Keeps track of which word of a shell's command is its program. */
static void follow_command(Reading *reading, const Word *word, gboolean is_value)
{
    if (g_str_equal(reading->previous, "git") && g_strv_contains(git_readers, word->text))
        reading->inert = TRUE;
    if (!reading->expects_program || word->assigns || is_value || *word->text == '-' ||
        g_strv_contains(wrappers, word->text))
        return;
    reading->expects_program = FALSE;
    reading->inert = g_strv_contains(readers, word->text);
    reading->loops = g_str_equal(word->text, "for");
}

/* Hooks often keep their Python in a variable, and `uv run` and `coverage run` stand for one. */
static gboolean may_be_python(const Reading *reading, const char *word)
{
    g_autofree char *name = g_ascii_strdown(cordon_change_path_name(word), -1);

    return (*name == '$' && reading->expects_program) || strstr(name, "python") != NULL ||
           g_str_has_prefix(name, "pypy") ||
           g_strv_contains(CORDON_STRV("py", "$py", "run", "sys.executable"), name);
}

static void read_module(const Reading *reading, const char *module)
{
    const CordonOrigin moved = after_cd(reading);
    g_autofree char *main = g_strconcat(module, ".__main__", NULL);

    cordon_references_try_python(reading->references, &reading->origin, main);
    cordon_references_try_python(reading->references, &moved, main);
}

/* Follows "-m NAME", "-mNAME" and "-um NAME". With those and "-c", imports try "." first. */
static void read_python_option(Reading *reading, const char *word)
{
    const char *option = *word == '-' ? word + 1 + strspn(word + 1, "bBdEiIOPqRsSuv") : "";
    const CordonOrigin moved = after_cd(reading);

    if (reading->expects_module)
        read_module(reading, word);
    reading->expects_module = g_str_equal(word, "-m");
    reading->after_python |= !reading->inert && may_be_python(reading, word);
    if (!reading->after_python || (*option != 'm' && !g_str_equal(option, "c")))
        return;
    cordon_references_add_search_path(reading->references, &reading->origin);
    cordon_references_add_search_path(reading->references, &moved);
    reading->expects_module = g_str_equal(option, "m");
    if (*option == 'm' && option[1] != '\0')
        read_module(reading, option + 1);
}

static void read_word(Reading *reading, const Word *words, guint count, gboolean is_value)
{
    gboolean shell = reading->origin.kind == CORDON_TEXT_SHELL;
    const char *text = words[0].text;

    if (words[0].starts) {
        reading->expects_program = TRUE;
        reading->inert = reading->after_batch_runner = FALSE;
        reading->after_runner &= !shell;
        reading->after_python &= !shell;
    }
    read_python_option(reading, text);
    read_paths(reading, text);
    if (!reading->inert) {
        read_script_name(reading, text);
        if (words[0].starts || words[0].opens || (shell && !words[0].quoted) ||
            g_strv_contains(CORDON_STRV("run", "exec", "-", "-c"), reading->previous))
            read_program(reading, words, count);
    }
    if (g_str_equal(reading->previous, "cd") || g_str_equal(reading->previous, "pushd"))
        change_folder(reading, text);
    if (shell)
        follow_command(reading, &words[0], is_value);
    if (*text != '-' || g_str_equal(text, "-m"))
        reading->after_interpreter =
            !reading->inert && g_strv_contains(interpreters, cordon_change_path_name(text));
    reading->previous = text;
}

/* A space may be part of a quoted name. */
static void read_spaced_names(const Reading *reading, const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "\r\n\"'\\}", -1);

    for (guint i = 0; parts[i] != NULL; i++) {
        if (strchr(parts[i], ' ') != NULL && *parts[i] != ' ' && strlen(parts[i]) <= WORD_MAX)
            try(reading, strip_variable(reading, parts[i]), classify(reading, parts[i]));
    }
}

void cordon_references_read(CordonReferences *references, const CordonOrigin *origin,
                            const char *text)
{
    g_autofree char *start = g_strndup(text, strnlen(text, TEXT_SIZE_MAX));
    Reading reading = { .references = references, .origin = *origin, .previous = "" };

    if (origin->kind != CORDON_TEXT_PROSE)
        read_spaced_names(&reading, start);
    if (origin->kind == CORDON_TEXT_PYTHON)
        cordon_references_read_imports(references, origin, start);

    g_autoptr(GArray) list = split(start, origin->kind == CORDON_TEXT_SHELL);
    const Word *words = (const Word *)list->data;
    for (guint i = 0; i < list->len && !references->gave_up; i++) {
        if (origin->kind != CORDON_TEXT_PROSE) {
            read_word(&reading, &words[i], list->len - i, i > 0 && words[i - 1].assigns);
        } else if (*words[i].text == '@') {
            g_autofree char *path = g_strdup(words[i].text + 1);

            try(&reading, path, CORDON_NAMED_PROSE);
            try(&reading, g_strchomp(g_strdelimit(path, ":", ' ')), CORDON_NAMED_PROSE);
        }
    }
    g_free(reading.cwd);
}
