#include "discover/triggers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "discover/config.h"
#include "discover/files.h"
#include "discover/redact.h"

#define HOOK_SIZE_MAX (256 << 10) /* the hold rules read no more of a script */
#define HOOKS_SIZE_MAX (64 << 20)

typedef struct {
    const char *root;
    GPtrArray *triggers;
    gsize size; /* of the hooks so far */
} Search;

/* The target need not exist yet. */
static char *behind_links(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);
    g_autofree char *parent = g_path_get_dirname(path);

    if (real != NULL)
        return g_steal_pointer(&real);
    return g_canonicalize_filename(target != NULL ? target : path, parent);
}

static gboolean is_inside(const Search *search, const char *file)
{
    g_autofree char *real = behind_links(file);

    return cordon_path_is_within(real, search->root);
}

/* Takes @text. */
static void add_file(Search *search, CordonTriggerKind kind, const char *file, char *text)
{
    g_autofree char *plain = g_canonicalize_filename(file, "/");

    cordon_triggers_take(search->triggers,
                         (CordonTrigger){ kind, g_strdup(file), behind_links(plain), text });
}

static gboolean has_a_hook(char **names)
{
    for (; *names != NULL; names++) {
        if (g_regex_match_simple("^(pre|post|prepare|push|proc|p4|reference|sendemail|fsmonitor)-|"
                                 "^(update|commit-msg|applypatch-msg)$",
                                 *names, G_REGEX_RAW, 0))
            return TRUE;
    }
    return FALSE;
}

/*
 * A stranger's .git can call ~/.ssh a folder of hooks, or link a hook to a key. So a file outside
 * the work tree is read only if it is a program, or lies beside a hook, which may source it.
 */
static gboolean may_be_script(const char *file, const struct stat *status, char **beside)
{
    return (status->st_mode & S_IXUSR) != 0 ||
           (!g_file_test(file, G_FILE_TEST_IS_SYMLINK) && has_a_hook(beside));
}

/* Leaves @text NULL for what is no script, or is closed to the user's git too. */
static gboolean read_hook(Search *search, const char *file, char **beside, char **text)
{
    gboolean inside = is_inside(search, file);
    struct stat status;

    if (stat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
        !(inside || may_be_script(file, &status, beside)))
        return TRUE;

    cordon_autofd int fd = open(file, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES || errno == ENOENT;

    gsize size = (gsize)MIN(status.st_size, HOOK_SIZE_MAX);
    g_autofree char *start = g_malloc0(size + 1);
    if (cordon_read_full(fd, start, size) < 0)
        return FALSE;
    *text = inside ? g_strdup(start) : cordon_redact_script(start, search->root);
    search->size += strlen(*text);
    errno = EFBIG;
    return search->size <= HOOKS_SIZE_MAX;
}

static gboolean add_hooks(Search *search, const char *folder, GError **error)
{
    g_auto(GStrv) names = cordon_list_folder(folder, NULL);
    g_autofree char *shown = cordon_text_escape(folder);

    add_file(search, CORDON_TRIGGER_HOOKS, folder, NULL);
    for (guint i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *file = g_build_filename(folder, names[i], NULL);
        g_autofree char *text = NULL;

        if (g_str_has_suffix(file, ".sample"))
            continue;
        if (!read_hook(search, file, names, &text))
            return cordon_fail_errno(error, "cannot read git's hooks in %s", shown);
        add_file(search, CORDON_TRIGGER_HOOK, file, g_steal_pointer(&text));
    }
    return TRUE;
}

/* Each release of git adds settings that are commands, so this lists those that are not. */
static gboolean is_inert(const char *key)
{
    return g_str_has_prefix(key, "branch.") || g_str_has_prefix(key, "submodule.") ||
           g_str_has_suffix(key, ".url") || g_str_has_suffix(key, ".fetch") ||
           g_str_equal(key, "core.excludesfile");
}

static void add_command(Search *search, const CordonGitSetting *setting)
{
    const char *key = setting->key, *value = setting->value + (*setting->value == '!');
    gboolean inside = is_inside(search, setting->file);

    cordon_triggers_take(
        search->triggers,
        (CordonTrigger){ .kind = CORDON_TRIGGER_SETTING,
                         .name = inside ? g_strdup(key) : cordon_redact_key(key),
                         .text = inside ? g_strdup(value)
                                        : cordon_redact_value(key, value, search->root) });
}

static gboolean add_setting(Search *search, const CordonGitSetting *setting, GError **error)
{
    const char *key = setting->key;
    gboolean includes = g_str_has_prefix(key, "include");
    g_autofree char *beside = g_path_get_dirname(setting->file);
    g_autofree char *named =
        cordon_git_config_path(setting->value, includes ? beside : search->root);

    if (g_str_equal(key, "core.hookspath"))
        return add_hooks(search, named, error);
    if (includes || g_str_equal(key, "core.attributesfile"))
        add_file(search, CORDON_TRIGGER_SETTINGS, named, NULL);
    else if (!is_inert(key))
        add_command(search, setting);
    return TRUE;
}

GPtrArray *cordon_project_find_triggers(const CordonProject *project, GError **error)
{
    const char *git_dir = project->git_dir != NULL ? project->git_dir : project->unfollowed_dir;
    g_autoptr(GPtrArray) triggers = cordon_triggers_new();
    Search search = { project->root, triggers };

    if (git_dir == NULL)
        return g_steal_pointer(&triggers);

    g_autoptr(GPtrArray) settings = project->git_dir != NULL
                                        ? cordon_git_config_load_any_branch(git_dir, error)
                                        : cordon_git_config_load_unfollowed(git_dir, TRUE, error);
    g_autofree char *common = cordon_git_common_dir(git_dir);
    g_autofree char *hooks = g_build_filename(common, "hooks", NULL);
    const char *last = "";

    if (settings == NULL || !add_hooks(&search, hooks, error))
        return NULL;
    for (guint i = 0; i < settings->len; i++) {
        const CordonGitSetting *setting = settings->pdata[i];

        /* The user's own may be a link into a project of dotfiles. */
        if (!g_str_equal(setting->file, last))
            add_file(&search, CORDON_TRIGGER_SETTINGS, last = setting->file, NULL);
        if (!add_setting(&search, setting, error))
            return NULL;
    }
    return g_steal_pointer(&triggers);
}
