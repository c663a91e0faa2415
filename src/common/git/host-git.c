#include "git/host-git.h"

#include <fcntl.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/globs.h"
#include "base/hash.h"
#include "base/paths.h"
#include "base/text.h"
#include "git/config.h"
#include "git/git.h"

#define MAX_OUTPUT ((gsize)1 << 30)
#define MAX_SMALL_FILE (16 << 20)

/* Git's default is to map whole packs, however large. */
static const char *const environment[] = {
    "GIT_FLUSH=0",
    "GIT_CONFIG_COUNT=2",
    "GIT_CONFIG_KEY_0=core.packedGitLimit",
    "GIT_CONFIG_VALUE_0=32m",
    "GIT_CONFIG_KEY_1=core.packedGitWindowSize",
    "GIT_CONFIG_VALUE_1=4m",
    NULL,
};

static gboolean run(const CordonProject *project, const char *const *args, const GString *input,
                    const int fds[2], int worst_status, guint seconds, CordonOutput *output,
                    GError **error)
{
    g_autoptr(GBytes) bytes = input ? g_bytes_new_static(input->str, input->len) : NULL;
    CordonGit git = { .git_dir = project->git_dir,
                      .work_tree = project->root,
                      .user_config = TRUE,
                      .ours = project->ours,
                      .env = environment,
                      .fds = fds,
                      .n_fds = 2,
                      .seconds = seconds };

    if (!cordon_git_run(&git, args, bytes, MAX_OUTPUT, output, error))
        return FALSE;
    if (output->status >= 0 && output->status <= worst_status)
        return TRUE;
    g_autofree char *shown = cordon_text_escape(project->root);

    return cordon_fail(error, "git %s failed in %s: %s", args[0], shown, output->err);
}

static GString *ask(const CordonProject *project, const char *const *args, const GString *input,
                    guint seconds, GError **error)
{
    g_auto(CordonOutput) output = { 0 };

    if (!run(project, args, input, (const int[]){ -1, -1 }, 1, seconds, &output, error))
        return NULL;
    return g_string_new_len(g_bytes_get_data(output.out, NULL),
                            (gssize)g_bytes_get_size(output.out));
}

GString *cordon_host_git_ask(const CordonProject *project, const char *const *args,
                             const GString *input, GError **error)
{
    return ask(project, args, input, 0, error);
}

gboolean cordon_host_git_run(const CordonProject *project, const char *const *args,
                             const GString *input, int output, GError **error)
{
    g_auto(CordonOutput) result = { 0 };

    return run(project, args, input, (const int[]){ -1, output }, 0, 0, &result, error);
}

gboolean cordon_host_git_filter(const CordonProject *project, const char *const *args, int input,
                                int output, GError **error)
{
    g_auto(CordonOutput) result = { 0 };

    return run(project, args, NULL, (const int[]){ input, output }, 0, 0, &result, error);
}

char *cordon_host_git_field(GString *text, gsize *offset, char end)
{
    char *field = text->str + *offset;
    char *stop = memchr(field, end, text->len - *offset);

    if (stop == NULL)
        return NULL;
    *stop = '\0';
    *offset += (gsize)(stop - field) + 1;
    return field;
}

char *cordon_host_git_read(const char *folder, const char *name)
{
    cordon_autofd int dir = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GBytes) bytes = dir < 0 ? NULL : cordon_read_beneath(dir, name, MAX_SMALL_FILE);

    if (bytes == NULL)
        return NULL;
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);

    /* Only what git itself strips: a path may end in a space. */
    while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\r'))
        size--;
    return size > 0 ? g_strndup(text, size) : g_strdup("");
}

static gboolean write_into(const char *git_dir, const char *name, const char *text, GError **error)
{
    g_autofree char *file = g_build_filename(git_dir, name, NULL);
    g_autofree char *folder = g_path_get_dirname(file);

    return cordon_make_dir(folder, error) && cordon_write_unsynced(file, text, strlen(text), error);
}

/* An alternates file holds a path a line, so one with odd bytes must be quoted. */
static char *quote_objects(const CordonProject *source)
{
    g_autofree char *escaped = g_strescape(source->common_dir, NULL);

    return g_strdup_printf("\"%s/objects\"\n", escaped);
}

static CordonProject *make_shadow(const char *git_dir, const char *root,
                                  const CordonProject *source, gboolean sha256,
                                  const char *more_config, GError **error)
{
    g_autofree char *config = g_strconcat(
        "[core]\nrepositoryformatversion = 1\nsplitIndex = false\nuntrackedCache = false\n"
        "sparseCheckout = false\nignoreStat = false\nsafecrlf = false\nfsync = none\n"
        "[extensions]\nobjectformat = ",
        sha256 ? "sha256\n" : "sha1\n", more_config, NULL);
    g_autofree char *alternates = source ? quote_objects(source) : g_strdup("");
    g_autofree char *shallow = source ? cordon_host_git_read(source->common_dir, "shallow") : NULL;
    g_autofree char *shallow_lines = shallow && *shallow ? g_strconcat(shallow, "\n", NULL) : NULL;
    g_autofree char *refs = g_build_filename(git_dir, "refs", NULL);

    /* The attribute outranks the project's own: a shadow stores files as they are. */
    if (!cordon_make_dir(refs, error) || !write_into(git_dir, "config", config, error) ||
        !write_into(git_dir, "info/attributes", "* -filter\n", error) ||
        !write_into(git_dir, "objects/info/alternates", alternates, error) ||
        (shallow_lines != NULL && !write_into(git_dir, "shallow", shallow_lines, error)) ||
        !write_into(git_dir, "HEAD", "ref: refs/heads/main\n", error))
        return NULL;
    CordonProject *shadow = g_new0(CordonProject, 1);

    *shadow = (CordonProject){ .root = g_strdup(root),
                               .git_dir = g_strdup(git_dir),
                               .common_dir = g_strdup(git_dir),
                               .ours = TRUE };
    return shadow;
}

CordonProject *cordon_host_git_shadow(const char *git_dir, const char *root,
                                      const CordonProject *source, gboolean sha256, GError **error)
{
    return make_shadow(git_dir, root, source, sha256, "", error);
}

/* A .git that is not followed still says what is ignored, so the lent one gets a copy of that. */
static CordonProject *lend_with_rules(const CordonProject *project, GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_project_settings(project, FALSE, error);

    if (settings == NULL)
        return NULL;
    g_autofree char *common = cordon_git_common_dir(project->unfollowed_dir);
    g_autofree char *rules = cordon_host_git_read(common, "info/exclude");
    g_autofree char *excludes = cordon_git_config_excludes(settings, project->root);
    g_autoptr(GString) config = g_string_new(NULL);

    if (g_file_test(excludes, G_FILE_TEST_IS_REGULAR))
        cordon_git_config_append(config, "core.excludesfile", excludes);
    /* Named for all that is in it, so that several processes can make it at once. */
    g_autofree char *facts = g_strconcat(config->str, "\n", rules, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    g_autofree char *git_dir = cordon_path(CORDON_DIR_CACHE, "git", name, NULL);

    if (!write_into(git_dir, "info/exclude", rules != NULL ? rules : "", error))
        return NULL;
    return make_shadow(git_dir, project->root, NULL, FALSE, config->str, error);
}

/* Git reads ignore rules only from within a repository, so a plain folder is lent an empty one. */
static CordonProject *lend_repository(const CordonProject *project, GError **error)
{
    g_autofree char *git_dir = cordon_path(CORDON_DIR_CACHE, "packs", "empty.git", NULL);

    if (project->unfollowed_dir != NULL)
        return lend_with_rules(project, error);
    return cordon_host_git_shadow(git_dir, project->root, NULL, FALSE, error);
}

CordonProject *cordon_project_open_or_lend(const char *root, GError **error)
{
    g_autoptr(CordonProject) project = cordon_project_open(root, error);

    if (project == NULL || project->git_dir != NULL)
        return g_steal_pointer(&project);
    return lend_repository(project, error);
}

/* Adds to @ignored those of @paths that are, given that the project starts @skip bytes in. */
static gboolean add_ignored(const CordonProject *project, const GPtrArray *paths, gsize skip,
                            GHashTable *ignored, GError **error)
{
    g_autoptr(CordonProject) lent = NULL;
    g_autoptr(GString) question = g_string_new(NULL);

    if (project->git_dir == NULL && (project = lent = lend_repository(project, error)) == NULL)
        return FALSE;
    /* "./" keeps a leading colon from being read as pathspec magic. */
    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(question, "./%s%c", (char *)paths->pdata[i] + skip, '\0');
    g_autoptr(GString) answer =
        ask(project, CORDON_STRV("check-ignore", "--no-index", "--stdin", "-z"), question,
            CORDON_GIT_SECONDS(paths->len), error);

    if (answer == NULL)
        return FALSE;
    gsize offset = 0;
    const char *next = cordon_host_git_field(answer, &offset, '\0');

    /* The answer is the question without the paths that are not ignored. */
    for (guint i = 0; i < paths->len && next != NULL; i++) {
        if (g_str_has_prefix(next, "./") && g_str_equal(next + 2, (char *)paths->pdata[i] + skip)) {
            g_hash_table_add(ignored, paths->pdata[i]);
            next = cordon_host_git_field(answer, &offset, '\0');
        }
    }
    return TRUE;
}

/* Returns: the set of folders above @paths, each with a "/" at its end. */
static GHashTable *list_folders_above(const GPtrArray *paths)
{
    GHashTable *folders = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];

        for (gsize end = strlen(path); end > 0; end--) {
            if (path[end - 1] == '/' && !g_hash_table_add(folders, g_strndup(path, end)))
                break;
        }
    }
    return folders;
}

/* A nested repository that is not followed is walked as a folder, but has rules of its own. */
static gboolean add_ignored_in_nested(const char *root, const char *folder, const GPtrArray *paths,
                                      GHashTable *ignored, GError **error)
{
    g_autofree char *top = g_strconcat(root, "/", folder, NULL);
    g_autofree char *dot_git = g_strconcat(top, ".git", NULL);

    if (cordon_is_missing(dot_git))
        return TRUE;
    g_autoptr(CordonProject) nested = cordon_project_open(top, NULL);
    g_autoptr(GPtrArray) inner = g_ptr_array_new();

    if (nested == NULL || nested->unfollowed_dir == NULL)
        return TRUE;
    for (guint i = 0; i < paths->len; i++) {
        if (g_str_has_prefix(paths->pdata[i], folder))
            g_ptr_array_add(inner, paths->pdata[i]);
    }
    return add_ignored(nested, inner, strlen(folder), ignored, error);
}

GHashTable *cordon_host_git_ignored(const CordonProject *project, const GPtrArray *paths,
                                    GError **error)
{
    g_autoptr(GHashTable) ignored = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GHashTable) set = list_folders_above(paths);
    g_autofree const char **folders = (const char **)g_hash_table_get_keys_as_array(set, NULL);

    if (paths->len == 0)
        return g_steal_pointer(&ignored);
    for (guint i = 0; folders[i] != NULL; i++) {
        if (!add_ignored_in_nested(project->root, folders[i], paths, ignored, error))
            return NULL;
    }
    return add_ignored(project, paths, 0, ignored, error) ? g_steal_pointer(&ignored) : NULL;
}

/* Git refuses to answer for a path beyond a link, so the link answers for it. */
static char *cut_at_link(const char *root, const char *path)
{
    g_autofree char *full = g_strconcat(root, "/", path, NULL);
    char *start = full + strlen(root) + 1;

    for (char *slash = strchr(start, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (g_file_test(full, G_FILE_TEST_IS_SYMLINK))
            break;
        *slash = '/';
    }
    return g_strdup(start);
}

GHashTable *cordon_project_ignored(const CordonProject *project, const GPtrArray *paths,
                                   GError **error)
{
    g_autoptr(GPtrArray) asked = g_ptr_array_new_full(paths->len, g_free);

    for (guint i = 0; i < paths->len; i++)
        g_ptr_array_add(asked, cut_at_link(project->root, paths->pdata[i]));
    g_autoptr(GHashTable) answers = cordon_host_git_ignored(project, asked, error);

    if (answers == NULL)
        return NULL;
    GHashTable *ignored = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (guint i = 0; i < paths->len; i++) {
        if (g_hash_table_contains(answers, asked->pdata[i]))
            g_hash_table_add(ignored, paths->pdata[i]);
    }
    return ignored;
}
