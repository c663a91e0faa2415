/* What `prepare:` knows of projects: which files decide its result, and when it would help. */
#include "client/prepare.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/process.h"
#include "base/wildcard.h"
#include "discover/project.h"
#include "git/ignore.h"
#include "os/os.h"

enum {
    LOCKFILE_DEPTH = 3 /* as in packages/app/package.json */,
    INPUT_DEPTH = 32
};

static const char *const lockfiles[] = {
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "deno.lock",
    "requirements*.txt",
    "constraints*.txt",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "Pipfile.lock",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "Gemfile",
    "Gemfile.lock",
    "composer.json",
    "composer.lock",
    "mix.lock",
    "pom.xml",
    "build.gradle*",
    "gradle.lockfile",
    "packages.lock.json",
};

static const char *const never[] = { ".", "..", ".git", NULL };
static const char *const installed[] = { "node_modules", "venv", "vendor", "target", NULL };

static gboolean is_lockfile(const char *path, const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(lockfiles); i++) {
        if (cordon_wildcard_match(lockfiles[i], name))
            return TRUE;
    }
    return cordon_wildcard_match("requirements/**/*.txt", path);
}

static gboolean hash_file(json_t *digests, int root, const char *path, GError **error)
{
    cordon_autofd int fd = cordon_open_beneath(root, path, O_RDONLY | O_NONBLOCK, 0);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(json_t) name = cordon_json_from_bytes(path);
    guint8 chunk[16 * 1024];
    gssize count = -1;

    while (fd >= 0 && (count = cordon_read_full(fd, chunk, sizeof chunk)) > 0)
        g_checksum_update(sum, chunk, count);
    json_object_set_new(digests, json_string_value(name), json_string(g_checksum_get_string(sum)));
    return count == 0 ||
           cordon_fail_errno(error, "cannot read %s, which `prepare:` depends on", path);
}

/* Hashes the files beneath @folder: all of them, or only lockfiles. No link is followed. */
static gboolean hash_folder(json_t *digests, int root, const char *folder, int depth, gboolean all,
                            GError **error)
{
    int fd = cordon_open_beneath(root, *folder != '\0' ? folder : ".", O_RDONLY | O_DIRECTORY, 0);
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;
    gboolean ok = TRUE;

    if (entries == NULL)
        return TRUE;
    for (struct dirent *entry; ok && (entry = readdir(entries)) != NULL;) {
        const char *name = entry->d_name;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat info = { .st_mode = DTTOIF(entry->d_type) };

        if (g_strv_contains(never, name) ||
            (!all && (name[0] == '.' || g_strv_contains(installed, name))))
            continue;
        if (entry->d_type == DT_UNKNOWN)
            fstatat(fd, name, &info, AT_SYMLINK_NOFOLLOW);
        if (S_ISDIR(info.st_mode) && depth > 1)
            ok = hash_folder(digests, root, path, depth - 1, all, error);
        else if (S_ISREG(info.st_mode) && (all || is_lockfile(path, name)))
            ok = hash_file(digests, root, path, error);
    }
    closedir(entries);
    return ok;
}

static gboolean hash_input(json_t *digests, int root, const char *path, GError **error)
{
    cordon_autofd int fd = cordon_open_beneath(root, path, CORDON_O_PATH, 0);
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0 || !(S_ISDIR(info.st_mode) || S_ISREG(info.st_mode)))
        return cordon_fail(
            error, "prepare: the input \"%s\" is not a file or folder of the project", path);
    return S_ISDIR(info.st_mode) ? hash_folder(digests, root, path, INPUT_DEPTH, TRUE, error)
                                 : hash_file(digests, root, path, error);
}

static gboolean hash_if_file(json_t *digests, int root, const char *project, const char *word,
                             GError **error)
{
    g_autofree char *path = cordon_build_path(project, word, NULL);
    cordon_autofd int fd = path != NULL ? cordon_open_beneath(root, path, CORDON_O_PATH, 0) : -1;
    struct stat info;

    return fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) ||
           hash_file(digests, root, path, error);
}

/* devcontainer.json has no `inputs:`, and its commands are often scripts of the project. */
static gboolean hash_scripts(json_t *digests, int root, const char *project, const GPtrArray *steps,
                             GError **error)
{
    g_autofree char *all = g_strjoinv("\n", (char **)steps->pdata);
    g_auto(GStrv) words = g_strsplit_set(all, " \t\n;&|<()`\"'\\", -1);

    for (char **word = words; *word != NULL; word++) {
        if (**word != '\0' && !hash_if_file(digests, root, project, *word, error))
            return FALSE;
    }
    return hash_folder(digests, root, ".devcontainer", INPUT_DEPTH, TRUE, error);
}

static json_t *hash_inputs(const CordonPolicy *policy, const char *project, GError **error)
{
    const GPtrArray *inputs = policy->prepare.inputs;
    cordon_autofd int root = open(project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(json_t) digests = json_object();

    if (inputs->len == 0 && !hash_folder(digests, root, "", LOCKFILE_DEPTH, FALSE, error))
        return NULL;
    if (policy->devcontainer != NULL && policy->devcontainer->creates &&
        !hash_scripts(digests, root, project, policy->prepare.run, error))
        return NULL;
    for (guint i = 0; i < inputs->len; i++) {
        if (!hash_input(digests, root, inputs->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&digests);
}

/* With --from the guest's files are that commit's, whatever the work tree holds. */
json_t *cordon_prepare_name_commit(const char *ref, const char *root, GError **error)
{
    g_autoptr(CordonProject) project = cordon_project_open(root, error);
    g_autofree char *revision = g_strconcat(ref, "^{commit}", NULL);

    if (project == NULL)
        return NULL;

    const CordonGit git = { .view = &project->view };
    g_autoptr(GBytes) id = cordon_git_run(
        &git, CORDON_STRV("rev-parse", "--verify", "--end-of-options", revision), NULL);

    if (id == NULL)
        cordon_fail(error, "--from: \"%s\" is not a commit of this project", ref);
    return id != NULL ? cordon_json_from_bytes(g_bytes_get_data(id, NULL)) : NULL;
}

char *cordon_prepare_digest(const CordonPolicy *policy, const char *project, GError **error)
{
    json_t *files = policy->from != NULL ? cordon_prepare_name_commit(policy->from, project, error)
                                         : hash_inputs(policy, project, error);
    if (files == NULL)
        return NULL;

    /* Steps may copy what they see, so a layer serves only runs that may see the same. */
    g_autoptr(json_t) facts =
        json_pack("[o o b]", files, cordon_json_from_strv((const char *const *)policy->hide->pdata),
                  policy->no_history);
    g_autofree char *text = json_dumps(facts, JSON_COMPACT | JSON_SORT_KEYS);

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

/* The first row that fits a folder wins. */
static const struct {
    const char *folder, *evidence, *step;
} suggestions[] = {
    { "node_modules", "package-lock.json", "npm ci" },
    { "node_modules", "pnpm-lock.yaml", "npx --yes pnpm install --frozen-lockfile" },
    { "node_modules", "yarn.lock", "npx --yes yarn install --frozen-lockfile" },
    { "node_modules", "package.json", "npm install" },
    { ".venv", "requirements.txt",
      "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt" },
    { ".venv", "pyproject.toml", "python3 -m venv .venv && .venv/bin/pip install -e ." },
    { "venv", "requirements.txt",
      "python3 -m venv venv && venv/bin/pip install -r requirements.txt" },
    { "venv", "pyproject.toml", "python3 -m venv venv && venv/bin/pip install -e ." },
};

static gboolean has(const char *project, const char *name)
{
    g_autofree char *path = g_build_filename(project, name, NULL);
    struct stat info;

    return lstat(path, &info) == 0;
}

static gboolean is_left_out(const CordonPolicy *policy, const char *root, const char *folder)
{
    for (guint i = 0; i < policy->include->len; i++) {
        if (strstr(policy->include->pdata[i], folder) != NULL)
            return FALSE;
    }

    g_autoptr(CordonProject) project = cordon_project_open(root, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    /* Ask about a file in it: a virtualenv is ignored by a .gitignore of its own. */
    g_ptr_array_add(paths, g_build_filename(folder, "file", NULL));
    g_autoptr(GHashTable) ignored =
        project != NULL ? cordon_project_ignored(project, paths, NULL) : NULL;
    return ignored != NULL && g_hash_table_size(ignored) > 0;
}

void cordon_prepare_suggest(const CordonPolicy *policy, const char *project)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    g_autoptr(GString) folders = g_string_new(NULL);
    const char *done = "";

    /* Then the fix is `cordon trust`, and the policy has said so. */
    if (policy->prepare_skipped || policy->untrusted)
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(suggestions); i++) {
        const char *folder = suggestions[i].folder, *comma = steps->len > 0 ? ", " : "";

        if (g_str_equal(folder, done) || !has(project, folder) ||
            !has(project, suggestions[i].evidence))
            continue;
        done = folder;
        if (!is_left_out(policy, project, folder))
            continue;
        g_string_append_printf(folders, "%s%s", comma, folder);
        g_string_append_printf(steps, "%s\"%s\"", comma, suggestions[i].step);
    }
    if (steps->len > 0)
        cordon_tell("to have %s inside, add this to cordon.yaml and run `cordon trust`:\n"
                    "  prepare: [%s]",
                    folders->str, steps->str);
}
