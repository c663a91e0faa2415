#include "project/shadow.h"

#include "discover/files.h"
#include "discover/view.h"

/* Git's default is to map whole packs, however large. */
static const char *const small_maps[] = {
    "GIT_CONFIG_COUNT=2",     "GIT_CONFIG_KEY_0=core.packedGitLimit",
    "GIT_CONFIG_VALUE_0=32m", "GIT_CONFIG_KEY_1=core.packedGitWindowSize",
    "GIT_CONFIG_VALUE_1=4m",  NULL,
};

static gboolean borrow_objects(const char *git_dir, const CordonProject *source, GError **error)
{
    /* An alternates file holds a path a line, so one with odd bytes must be quoted. */
    g_autofree char *escaped = g_strescape(source->common_dir, NULL);
    g_autofree char *alternates = g_strdup_printf("\"%s/objects\"\n", escaped);
    g_autofree char *shallow = cordon_git_read_strictly(source->common_dir, "shallow");
    g_autofree char *lines = shallow && *shallow ? g_strconcat(shallow, "\n", NULL) : NULL;

    return cordon_git_write_into(git_dir, "objects/info/alternates", alternates, error) &&
           (lines == NULL || cordon_git_write_into(git_dir, "shallow", lines, error));
}

CordonProject *cordon_shadow_new(const char *git_dir, const char *root, const CordonProject *source,
                                 gboolean sha256, GError **error)
{
    /* The attribute outranks the project's own: a shadow stores files as they are. */
    if (!cordon_git_make_empty(git_dir, sha256, error) ||
        !cordon_git_write_into(git_dir, "info/attributes", "* -filter\n", error) ||
        !borrow_objects(git_dir, source, error))
        return NULL;
    CordonProject *shadow = g_new(CordonProject, 1);

    *shadow = (CordonProject){ .root = g_strdup(root),
                               .git_dir = g_strdup(git_dir),
                               .common_dir = g_strdup(git_dir),
                               .view = cordon_view_of_own(git_dir, root),
                               .open = source->open };
    return shadow;
}

/* In no other repository may git see the common folder itself. */
gboolean cordon_is_shadow(const CordonProject *project)
{
    return project->git_dir != NULL && project->view.common_dir == NULL &&
           project->view.fault == NULL;
}

CordonGit cordon_packing_git(const CordonProject *project)
{
    return (CordonGit){ .view = &project->view,
                        .work_tree = project->root,
                        .place = project->root,
                        .env = small_maps };
}

GBytes *cordon_packing_ask(const CordonProject *project, const char *const *args,
                           const GString *input, GError **error)
{
    CordonGit git = cordon_packing_git(project);

    git.input = input;
    git.worst_status = 1;
    return cordon_git_run(&git, args, error);
}

gboolean cordon_packing_run(const CordonProject *project, const char *const *args,
                            const GString *input, int output, GError **error)
{
    CordonGit git = cordon_packing_git(project);

    git.input = input;
    git.fds = (const int[]){ -1, output };
    git.n_fds = 2;

    g_autoptr(GBytes) rest = cordon_git_run(&git, args, error);
    return rest != NULL;
}
