#include "intake/lent.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/worktree.h"
#include "intake/task.h"
#include "messages/loan.h"

#include <fcntl.h>
#include <string.h>

static json_t *loans; /* the project's own comes first */

void cordon_lent_accept(const json_t *arguments)
{
    loans = json_object_get(arguments, "loans");
}

static json_t *ask(const char *folder, GError **error)
{
    g_autofree char *top = cordon_loan_folder(json_array_get(loans, 0));
    g_autofree char *shown = cordon_text_escape(folder);
    g_auto(CordonMessage) answer = { 0 };

    if (top == NULL || !cordon_path_is_within(folder, top)) {
        cordon_fail(error, "cordon-intake was not lent %s", shown);
        return NULL;
    }
    if (!cordon_task_ask(cordon_loan_question_new(folder + strlen(top) + 1), NULL, 0, &answer,
                         error))
        return NULL;

    json_t *loan = answer.n_fds == 1 ? cordon_json_read_memory_file(answer.fds[0]) : NULL;
    if (loan == NULL)
        cordon_fail(error, "cordon-intake cannot read what it was lent of %s", shown);
    return loan;
}

static const json_t *find(const char *folder, GError **error)
{
    for (gsize i = 0; i < json_array_size(loans); i++) {
        g_autofree char *lent = cordon_loan_folder(json_array_get(loans, i));

        if (g_str_equal(lent, folder))
            return json_array_get(loans, i);
    }

    json_t *loan = ask(folder, error);
    if (loan != NULL)
        json_array_append_new(loans, loan);
    return loan;
}

/* A file of rules that is closed to git would mean fewer holds, and no error. */
static gboolean check_needed(const json_t *loan, GError **error)
{
    g_auto(GStrv) needed = cordon_loan_needed(loan);

    for (char **file = needed; *file != NULL; file++) {
        cordon_autofd int fd = open(*file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

        if (fd < 0)
            return cordon_worktree_fail(error, "read", *file);
    }
    return TRUE;
}

CordonProject *cordon_lent_project(const char *root, GError **error)
{
    const json_t *loan = find(root, error);
    g_autoptr(CordonProject) project = loan != NULL ? cordon_loan_project(loan, error) : NULL;

    if (project == NULL || (project->view.fault == NULL && !check_needed(loan, error)))
        return NULL;
    project->open = cordon_lent_project;
    return g_steal_pointer(&project);
}

GPtrArray *cordon_lent_triggers(const char *root, GError **error)
{
    const json_t *loan = find(root, error);

    return loan != NULL ? cordon_loan_triggers(loan, error) : NULL;
}
