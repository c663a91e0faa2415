/*
 * A folder unpacked from a stranger's archive can hold a .git that leads elsewhere: a gitdir
 * file, a commondir, alternates, or plain symbolic links. Followed blindly, these would hand the
 * guest one of the user's other repositories. A target outside the project is therefore used only
 * if it names this project in return, which the archive cannot arrange, or if the user agreed.
 * core.worktree is never obeyed, because git is always told the work tree.
 */
#include "discover/project.h"

#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "discover/files.h"
#include "discover/settings.h"
#include "discover/view.h"

#define MAX_GIT_DEPTH 32

/* Returns: (nullable): @path, taken from @folder if relative, with every link resolved. */
static char *resolve(const char *folder, const char *path)
{
    if (path == NULL)
        return NULL;
    g_autofree char *joined = g_build_filename(path[0] == '/' ? "/" : folder, path, NULL);

    return realpath(joined, NULL);
}

gboolean cordon_project_holds_home(const char *folder)
{
    const struct passwd *user = getpwuid(geteuid());
    g_autofree char *home = resolve("/", g_get_home_dir());
    g_autofree char *account = resolve("/", user ? user->pw_dir : NULL);

    return g_str_equal(folder, "/") || (home && cordon_path_is_within(home, folder)) ||
           (account && cordon_path_is_within(account, folder));
}

/* Another user's .git in a shared folder such as /tmp must not widen the project. */
static gboolean has_repository(const char *folder, uid_t owner)
{
    g_autofree char *dot_git = g_build_filename(folder, ".git", NULL);
    g_autofree char *head = g_build_filename(dot_git, "HEAD", NULL);
    struct stat status;

    return lstat(dot_git, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == owner) &&
           (!S_ISDIR(status.st_mode) || lstat(head, &status) == 0);
}

char *cordon_project_find_root(const char *folder, GError **error)
{
    g_autofree char *shown = cordon_text_escape(folder ? folder : "the current folder");
    g_autofree char *start = resolve(".", folder ? folder : ".");
    struct stat status;

    if (start == NULL || stat(start, &status) < 0) {
        cordon_fail_errno(error, "cannot find %s", shown);
        return NULL;
    }
    if (cordon_project_holds_home(start)) {
        cordon_fail(error, "%s is, or holds, your home folder; change to a project's folder",
                    shown);
        return NULL;
    }
    g_autofree char *root = g_strdup(start);

    while (!cordon_project_holds_home(root)) {
        if (has_repository(root, status.st_uid))
            return g_steal_pointer(&root);
        g_autofree char *inner = root;

        root = g_path_get_dirname(inner);
    }
    return g_steal_pointer(&start);
}

/* Returns: (nullable): where the file or link @root/.git leads. */
static char *locate_git_dir(const char *root)
{
    g_autofree char *text = cordon_git_read_strictly(root, ".git");

    if (text == NULL)
        return resolve(root, ".git");
    return g_str_has_prefix(text, "gitdir: ") ? resolve(root, text + strlen("gitdir: ")) : NULL;
}

/* A linked worktree is named in "gitdir", and a submodule in core.worktree. */
static gboolean links_back(const CordonProject *project)
{
    g_autofree char *named = cordon_git_read_strictly(project->git_dir, "gitdir");
    g_autofree char *folder = named ? g_path_get_dirname(named) : NULL;

    if (folder == NULL) {
        g_autoptr(GPtrArray) own = cordon_git_config_load_own(project->git_dir, NULL);

        folder = own != NULL ? g_strdup(cordon_git_config_get(own, "core.worktree")) : NULL;
    }
    g_autofree char *target = resolve(project->git_dir, folder);

    return g_strcmp0(target, project->root) == 0;
}

/*
 * cordon's git neither reads nor writes these, when they lie directly in its folder. All that
 * links.c links must be checked: git writes a reflog through any link. ".#" is Emacs's lock.
 */
static gboolean is_unread(const char *name)
{
    return g_str_has_prefix(name, ".#") ||
           g_strv_contains(CORDON_STRV("hooks", "modules", "worktrees", "lfs", "annex", "rr-cache"),
                           name);
}

/*
 * Adds each link beneath @folder, wherever it seems to lead: through /proc/self it leads somewhere
 * else for git than for us. A folder that can be entered but not listed may conceal one. A named
 * pipe counts too: git would wait on it for ever.
 */
static void find_links(const char *folder, guint depth, GPtrArray *outside)
{
    DIR *dir = opendir(folder);
    const struct dirent *entry;

    if (dir == NULL) {
        if (errno != ENOTDIR && errno != ENOENT)
            g_ptr_array_add(outside, g_strdup(folder));
        return;
    }
    while ((entry = readdir(dir)) != NULL) {
        const char *name = entry->d_name;

        if (entry->d_type == DT_REG || g_str_equal(name, ".") || g_str_equal(name, "..") ||
            (depth == 0 && is_unread(name)))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status = { 0 };

        /* Git's own temporary files come and go. */
        if (lstat(path, &status) < 0 && errno == ENOENT)
            continue;
        if (depth < MAX_GIT_DEPTH &&
            (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode) || S_ISSOCK(status.st_mode))) {
            find_links(path, depth + 1, outside);
            continue;
        }
        char *target = resolve("/", path);

        g_ptr_array_add(outside, target ? target : g_steal_pointer(&path));
    }
    closedir(dir);
}

/* Git reads the HEAD of every worktree, and each has a folder laid out like .git itself. */
static void find_links_in_worktrees(const CordonProject *project, GPtrArray *outside)
{
    g_autofree char *folder = g_build_filename(project->common_dir, "worktrees", NULL);
    g_auto(GStrv) names = cordon_list_folder(folder, NULL);

    for (guint i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *other = g_build_filename(folder, names[i], NULL);

        if (!g_str_equal(other, project->git_dir))
            find_links(other, 0, outside);
    }
}

/* Git reads "commondir" for itself, so only a spelling that means the same to it will do. */
static gboolean is_plain_worktree(const CordonProject *project, const char *common)
{
    g_autofree char *worktrees = g_build_filename(project->common_dir, "worktrees", NULL);
    g_autofree char *parent = g_path_get_dirname(project->git_dir);
    g_autofree char *with_slash = g_strconcat(project->common_dir, "/", NULL);

    return g_str_equal(parent, worktrees) &&
           g_strv_contains(CORDON_STRV("../..", project->common_dir, with_slash), common);
}

static void find_alternates(const char *common_dir, GPtrArray *outside)
{
    g_autofree char *file = g_build_filename(common_dir, "objects/info/alternates", NULL);
    g_autofree char *text = cordon_git_read_strictly(common_dir, "objects/info/alternates");
    struct stat status;

    /* Git reads past a long comment or a link, so only a missing or empty file is harmless. */
    if (stat(file, &status) == 0 && status.st_size > 0)
        g_ptr_array_add(outside, g_strdup(text && text[0] != '\0' ? text : file));
}

static GStrv list_links(const CordonProject *project, const char *common)
{
    GPtrArray *links = g_ptr_array_new();

    if (common != NULL)
        find_links(project->git_dir, 0, links);
    find_links(project->common_dir, 0, links);
    find_links_in_worktrees(project, links);
    g_ptr_array_add(links, NULL);
    return (GStrv)g_ptr_array_free(links, FALSE);
}

/* Returns: (nullable): the places outside the project that git would read, for want of a link. */
static char *find_outside(const CordonProject *project, const char *common)
{
    g_autoptr(GPtrArray) outside = g_ptr_array_new_null_terminated(0, g_free, TRUE);

    if (!cordon_path_is_within(project->git_dir, project->root) && !links_back(project))
        g_ptr_array_add(outside, g_strdup(project->git_dir));
    if (common != NULL && !is_plain_worktree(project, common))
        g_ptr_array_add(outside, g_strdup(project->common_dir));
    for (char **link = project->links; *link != NULL; link++)
        g_ptr_array_add(outside, g_strdup(*link));
    find_alternates(project->common_dir, outside);
    g_ptr_array_sort(outside, cordon_path_compare);
    return outside->len > 0 ? g_strjoinv(", ", (GStrv)outside->pdata) : NULL;
}

/* An agreement is an empty file, named for the project and for where its .git leads. */
static char *agreement_file(const CordonProject *project)
{
    g_autofree char *text =
        g_strdup_printf("1 %zu %s %s", strlen(project->root), project->root, project->unfollowed);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    return cordon_dir_path(CORDON_DIR_DATA, "git-links", name, NULL);
}

gboolean cordon_project_follow(const CordonProject *project, GError **error)
{
    g_autofree char *file = agreement_file(project);
    g_autofree char *folder = g_path_get_dirname(file);

    return cordon_make_dir(folder, error) && cordon_write_file(file, "", 0, error);
}

static gboolean holds(const char *folder, const char *name)
{
    g_autofree char *path = folder ? resolve(folder, name) : NULL;

    return path != NULL;
}

static gboolean is_followed(CordonProject *project)
{
    if (!holds(project->git_dir, "HEAD"))
        return FALSE;
    g_autofree char *common = cordon_git_read_strictly(project->git_dir, "commondir");

    if (common == NULL && holds(project->git_dir, "commondir"))
        return FALSE;
    project->common_dir = resolve(project->git_dir, common ? common : ".");
    if (!holds(project->common_dir, "objects"))
        return FALSE;
    project->links = list_links(project, common);
    project->unfollowed = find_outside(project, common);
    if (project->unfollowed == NULL)
        return TRUE;
    g_autofree char *agreement = agreement_file(project);

    if (g_file_test(agreement, G_FILE_TEST_EXISTS))
        g_clear_pointer(&project->unfollowed, g_free);
    return project->unfollowed == NULL;
}

CordonProject *cordon_project_open(const char *root, GError **error)
{
    g_autoptr(CordonProject) project = g_new0(CordonProject, 1);

    project->root = resolve(".", root);
    if (project->root == NULL) {
        g_autofree char *shown = cordon_text_escape(root);

        cordon_fail_errno(error, "cannot find %s", shown);
        return NULL;
    }
    project->open = cordon_project_open;
    project->git_dir = locate_git_dir(project->root);
    if (!is_followed(project)) {
        project->unfollowed_dir = g_steal_pointer(&project->git_dir);
        g_clear_pointer(&project->common_dir, g_free);
        g_clear_pointer(&project->links, g_strfreev);
    }
    if (project->git_dir != NULL)
        project->view = cordon_view_of_repository(project->git_dir, project->root);
    else
        project->view = cordon_view_of_folder(project->root, project->unfollowed_dir);
    return g_steal_pointer(&project);
}
