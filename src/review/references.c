/*
 * Hooks are written in a dozen languages, and none is parsed here. A file is cut into words, and
 * each word is tried as a path from the file's own folder and from every folder above it. A word
 * counts if it looks like a script or names a program; scripts found that way are read in turn.
 * Instructions for agents mention files all the time, so in prose only "@path" imports count.
 *
 * This finds what people write. It cannot find a path that a script computes.
 */
#include "review/references.h"

#include "base/git-config.h"
#include "review/path.h"
#include "review/repository.h"
#include "review/worktree.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SOURCE_SIZE_MAX (256 * 1024)
#define WORD_MAX 512
#define WORDS_MAX 400000

typedef enum {
    NAMED_MAYBE, /* counts only if it is executable */
    NAMED_SCRIPT,
    NAMED_FOLDER, /* everything beneath it counts */
} Naming;

typedef struct {
    Naming naming;
    const char *by;
} Reference;

struct CordonReferences {
    const CordonSurvey *survey;
    GHashTable *named;   /* folded path -> Reference */
    GHashTable *folders; /* folded folder on the way to a script -> the file that names it */
    GHashTable *scripts; /* names of package scripts */
    GHashTable *sources; /* files that have been queued; owns the strings used as "by" */
    GHashTable *tried;   /* "naming folder word": words repeat, and so do folders */
    GQueue unread;
};

typedef struct {
    const char *path; /* owned by `sources` */
    const char *previous;
    gboolean prose, python, after_runner;
} Reading;

static const char *const script_suffixes[] = { ".sh",  ".bash", ".zsh", ".fish", ".py",  ".js",
                                               ".mjs", ".cjs",  ".ts",  ".mts",  ".rb",  ".pl",
                                               ".php", ".lua",  ".ps1", ".nix",  ".env", ".el",
                                               ".vim", ".jar",  ".r",   ".cmd",  ".bat", NULL };

void cordon_references_free(CordonReferences *references)
{
    g_hash_table_unref(references->named);
    g_hash_table_unref(references->folders);
    g_hash_table_unref(references->scripts);
    g_hash_table_unref(references->sources);
    g_hash_table_unref(references->tried);
    g_queue_clear(&references->unread);
    g_free(references);
}

static gboolean has_suffix(const char *path, const char *const *suffixes)
{
    const char *dot = strrchr(cordon_change_path_name(path), '.');
    g_autofree char *suffix = g_ascii_strdown(dot != NULL ? dot : "", -1);

    return g_strv_contains(suffixes, suffix);
}

static const char *remember(CordonReferences *references, const char *path, gboolean read)
{
    char *kept = g_hash_table_lookup(references->sources, path);

    if (kept == NULL) {
        kept = g_strdup(path);
        g_hash_table_add(references->sources, kept);
        if (read)
            g_queue_push_tail(&references->unread, kept);
    }
    return kept;
}

static void add_path(CordonReferences *references, const char *path, Naming naming, const char *by)
{
    g_autofree char *folded = cordon_change_path_fold(path);
    const Reference *known = g_hash_table_lookup(references->named, folded);

    if (*path == '\0' || (known != NULL && known->naming >= naming))
        return;
    g_hash_table_insert(references->named, g_strdup(folded),
                        g_memdup2(&(Reference){ naming, by }, sizeof(Reference)));
    if (naming == NAMED_MAYBE)
        return;

    remember(references, path, TRUE);
    while (cordon_change_path_ascend(folded) && *folded != '\0')
        g_hash_table_insert(references->folders, g_strdup(folded), (gpointer)by);
}

static void add_everywhere(CordonReferences *references, const char *word, Naming naming,
                           const char *by)
{
    g_autofree char *folder = g_strdup(*by == '/' ? "x" : by);

    while (
        cordon_change_path_ascend(folder) && g_hash_table_size(references->tried) < WORDS_MAX &&
        g_hash_table_add(references->tried, g_strdup_printf("%d %s\n%s", naming, folder, word))) {
        g_autofree char *path = cordon_survey_resolve(references->survey, folder, word, FALSE);
        if (path != NULL)
            add_path(references, path, naming, by);
    }
}

/* Cuts "$PROJECT_DIR/" or "${workspaceFolder}/" off the front. */
static const char *strip_variable(const CordonReferences *references, const char *word)
{
    const char *slash = strchr(word, '/');

    if (cordon_path_is_within(word, references->survey->changes->project))
        return word;
    return slash != NULL && (*word == '$' || *word == '/') ? slash + 1 : word;
}

/* What `import a.b`, `python -m a.b` and `require("./a")` leave unsaid. */
static void add_module(CordonReferences *references, const Reading *reading, const char *word)
{
    static const char *const python[] = { ".py", "/__init__.py", "/__main__.py", NULL };
    static const char *const node[] = { ".js", ".ts", ".cjs", "/index.js", "/index.ts", NULL };
    const char *const *suffixes = NULL;
    g_autofree char *stem = g_strdup(word);

    if (strcmp(reading->previous, "-m") == 0 ||
        (reading->python &&
         (strcmp(reading->previous, "import") == 0 || strcmp(reading->previous, "from") == 0))) {
        g_strdelimit(stem, ".", '/');
        suffixes = python;
    } else if (g_str_has_prefix(word, "./") || g_str_has_prefix(word, "../")) {
        suffixes = node;
    }
    for (guint i = 0; suffixes != NULL && suffixes[i] != NULL; i++) {
        g_autofree char *file = g_strconcat(stem + strspn(stem, "/"), suffixes[i], NULL);
        add_everywhere(references, file, NAMED_SCRIPT, reading->path);
    }
}

static void note_package_script(CordonReferences *references, Reading *reading, const char *word)
{
    static const char *const runners[] = { "npm", "yarn", "pnpm", "bun", NULL };
    static const char *const fillers[] = { "run", "run-script", "args", NULL };

    if (g_strv_contains(runners, word)) {
        reading->after_runner = TRUE;
    } else if (reading->after_runner && *word != '-' && !g_strv_contains(fillers, word)) {
        g_hash_table_add(references->scripts, g_strdup(word));
        reading->after_runner = FALSE;
    }
}

static Naming classify(const Reading *reading, const char *word)
{
    static const char *const starters[] = { ".",          "source",
                                            "sh",         "bash",
                                            "zsh",        "node",
                                            "python",     "python3",
                                            "dotenv",     "dotenv_if_exists",
                                            "source_env", "source_env_if_exists",
                                            NULL };

    if (strcmp(reading->previous, "PATH_add") == 0)
        return NAMED_FOLDER;
    if (has_suffix(word, script_suffixes) || g_strv_contains(starters, reading->previous) ||
        (strchr(word, '/') != NULL && strchr(cordon_change_path_name(word), '.') == NULL))
        return NAMED_SCRIPT;
    return NAMED_MAYBE;
}

static void read_word(CordonReferences *references, Reading *reading, const char *word)
{
    if (reading->prose) {
        if (*word == '@')
            add_everywhere(references, word + 1, NAMED_SCRIPT, reading->path);
        return;
    }
    add_everywhere(references, strip_variable(references, word), classify(reading, word),
                   reading->path);
    add_module(references, reading, word);
    note_package_script(references, reading, word);
}

static void read_words(CordonReferences *references, Reading reading, const char *text,
                       const char *separators)
{
    g_auto(GStrv) words = g_strsplit_set(text, separators, -1);

    for (guint i = 0; words[i] != NULL; i++) {
        if (*words[i] == '\0' || strlen(words[i]) > WORD_MAX)
            continue;
        read_word(references, &reading, words[i]);
        reading.previous = words[i];
    }
}

static void read_text(CordonReferences *references, const char *path, GBytes *bytes)
{
    static const char *const prose[] = { ".md", ".mdc", ".txt", ".rst", NULL };
    gsize size = MIN(g_bytes_get_size(bytes), SOURCE_SIZE_MAX);
    g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), size);
    Reading reading = {
        .path = path,
        .previous = "",
        .prose = has_suffix(path, prose) || g_str_has_suffix(path, "rules"),
        .python = g_str_has_suffix(path, ".py"),
    };

    /* A colon parts folders in $PATH but not "lint:fix"; a space may be part of a quoted name. */
    read_words(references, reading, text, " \t\r\n\"'`\\;&|()<>=,[]{}");
    read_words(references, reading, text, " \t\r\n\"'`\\;&|()<>=,[]{}:");
    read_words(references, reading, text, "\r\n\"'\\}");
}

static void remember_beneath(CordonReferences *references, const char *folder)
{
    g_autoptr(GHashTable) names = cordon_worktree_list(references->survey->root, folder);
    g_autoptr(GPtrArray) sorted = names != NULL ? cordon_change_path_keys(names) : NULL;

    for (guint i = 0; sorted != NULL && i < sorted->len; i++) {
        g_autofree char *path = cordon_change_path_join(folder, sorted->pdata[i]);

        remember(references, path, TRUE);
        remember_beneath(references, path);
    }
}

/* The survey prefers the guest's link at @path, but the host's may be the one that stays. */
static void follow_host_link(CordonReferences *references, const char *path, GBytes *bytes)
{
    g_autofree char *parent = cordon_change_path_parent(path);
    g_autofree char *target = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autofree char *end = cordon_survey_resolve(references->survey, parent, target, FALSE);

    if (end == NULL || *end == '\0')
        return;
    remember(references, end, TRUE);
    /* A whole folder of hooks may be a link. */
    if (g_hash_table_contains(references->survey->sources, path))
        remember_beneath(references, end);
}

/* Reads the host's version, and with @guests_too the guest's: either may be the one that stays. */
static void read_source(CordonReferences *references, const char *path, gboolean guests_too)
{
    const CordonSurvey *survey = references->survey;
    g_autofree char *real = cordon_survey_resolve(survey, "", path, TRUE);
    const CordonChange *change = cordon_changes_find(survey->changes, path);
    g_auto(CordonContent) host = { 0 };

    if (real != NULL && strcmp(real, path) != 0)
        remember(references, real, TRUE);
    if (cordon_worktree_read(survey->root, path, &host, NULL) && S_ISREG(host.mode))
        read_text(references, path, host.bytes);
    if (S_ISLNK(host.mode) && host.bytes != NULL)
        follow_host_link(references, path, host.bytes);
    if (guests_too && change != NULL && S_ISREG(change->mode[CORDON_NEW])) {
        g_autoptr(GBytes) bytes = cordon_changes_read(survey->changes, change, CORDON_NEW, NULL);
        if (bytes != NULL)
            read_text(references, path, bytes);
    }
}

static void read_queued(CordonReferences *references, gboolean guests_too)
{
    while (!g_queue_is_empty(&references->unread))
        read_source(references, g_queue_pop_head(&references->unread), guests_too);
}

/* The survey stays out of .git, so it knows no link there. The target need not exist yet. */
static char *behind_links(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    if (real != NULL)
        return g_steal_pointer(&real);
    return g_canonicalize_filename(target != NULL ? target : path, parent);
}

/* Git's hooks may lie outside the project, but they run at its top. */
static void read_git_hooks(CordonReferences *references, const char *folder)
{
    g_autoptr(GDir) hooks = g_dir_open(folder, 0, NULL);
    g_autofree char *inside = cordon_survey_resolve(references->survey, "", folder, FALSE);

    if (inside != NULL)
        add_path(references, inside, NAMED_FOLDER, "git, as a hook");
    for (const char *name; hooks != NULL && (name = g_dir_read_name(hooks)) != NULL;) {
        g_autofree char *file = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(file, NULL);
        g_autofree char *shown = inside != NULL ? cordon_change_path_join(inside, name) : NULL;
        const char *by = remember(references, shown != NULL ? shown : file, FALSE);

        if (target != NULL) {
            g_autofree char *end = g_canonicalize_filename(target, folder);
            add_everywhere(references, end, NAMED_SCRIPT, by);
        } else if (!g_str_has_suffix(name, ".sample") &&
                   g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
            g_autoptr(GBytes) bytes = cordon_content_map(file, NULL);
            if (bytes != NULL)
                read_text(references, by, bytes);
        }
    }
}

static gboolean read_git_settings(CordonReferences *references, GError **error)
{
    g_autoptr(CordonProject) project =
        cordon_project_open(references->survey->changes->project, error);
    if (project == NULL || project->git_dir == NULL)
        return project != NULL;

    g_autoptr(GPtrArray) settings = cordon_git_config_load(project->git_dir, TRUE, error);
    if (settings == NULL)
        return FALSE;

    g_autofree char *hooks = g_build_filename(project->common_dir, "hooks", NULL);
    g_autofree char *real_hooks = behind_links(hooks);
    g_autofree char *config = g_build_filename(project->common_dir, "config", NULL);
    g_autofree char *real_config = behind_links(config);

    read_git_hooks(references, real_hooks);
    if (strcmp(config, real_config) != 0)
        add_everywhere(references, real_config, NAMED_SCRIPT, "git's configuration");
    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];
        const char *key = setting->key, *value = setting->value;

        if (g_str_has_prefix(key, "branch.") || g_str_has_prefix(key, "remote."))
            continue;
        if (g_str_equal(key, "core.hookspath")) {
            g_autofree char *folder = g_canonicalize_filename(value, project->root);
            read_git_hooks(references, folder);
        } else if (g_str_has_prefix(key, "include")) {
            g_autofree char *file = g_canonicalize_filename(value, project->common_dir);
            add_everywhere(references, file, NAMED_SCRIPT, "git's configuration");
        } else {
            g_autoptr(GBytes) bytes = g_bytes_new(value, strlen(value) + 1);
            read_text(references, "git's configuration", bytes);
        }
    }
    return TRUE;
}

CordonReferences *cordon_references_find(const CordonSurvey *survey, GError **error)
{
    g_autoptr(CordonReferences) references = g_new0(CordonReferences, 1);
    g_autoptr(GPtrArray) sources = cordon_change_path_keys(survey->sources);

    references->survey = survey;
    references->named = cordon_change_path_table(g_free);
    references->folders = cordon_change_path_table(NULL);
    references->scripts = cordon_change_path_table(NULL);
    references->sources = cordon_change_path_table(NULL);
    references->tried = cordon_change_path_table(NULL);
    if (!read_git_settings(references, error))
        return NULL;

    /* The host's versions go first, so that a guest cannot spend the ration of words on noise. */
    for (guint i = 0; i < sources->len; i++)
        remember(references, sources->pdata[i], TRUE);
    read_queued(references, FALSE);

    for (guint i = 0; i < survey->changes->files->len; i++) {
        const CordonChange *change = survey->changes->files->pdata[i];
        char *source = g_hash_table_lookup(references->sources, change->path);

        if (source != NULL)
            g_queue_push_tail(&references->unread, source);
    }
    read_queued(references, TRUE);
    return g_steal_pointer(&references);
}

const char *cordon_references_lookup(const CordonReferences *references, const char *path,
                                     guint32 mode)
{
    const Reference *reference = g_hash_table_lookup(references->named, path);
    g_autofree char *folder = g_strdup(path);

    if (reference != NULL && (reference->naming != NAMED_MAYBE || mode == CORDON_MODE_PROGRAM))
        return reference->by;
    while (cordon_change_path_ascend(folder)) {
        reference = g_hash_table_lookup(references->named, folder);
        if (reference != NULL && reference->naming == NAMED_FOLDER)
            return reference->by;
    }
    return mode == CORDON_MODE_LINK ? g_hash_table_lookup(references->folders, path) : NULL;
}

gboolean cordon_references_run_script(const CordonReferences *references, const char *name)
{
    return g_hash_table_contains(references->scripts, name);
}
