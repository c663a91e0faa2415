#include "apply/series.h"

#include "base/file.h"
#include "base/json.h"
#include "store/workspace.h"

#define LIVE "live"

gboolean cordon_journal_copy_live(const char *from, const char *folder, GError **error)
{
    g_autofree char *facts = g_build_filename(from, CORDON_WORKSPACE_FACTS, NULL);
    g_autofree char *copy = g_build_filename(folder, CORDON_WORKSPACE_FACTS, NULL);
    g_autofree char *mark = g_build_filename(folder, LIVE, NULL);

    return cordon_copy_tree(facts, copy, TRUE, error) && cordon_write_unsynced(mark, "", 0, error);
}

gboolean cordon_journal_make_live(const char *folder, const char *name, GError **error)
{
    g_autofree char *workspace = cordon_workspace_folder(name);

    return cordon_journal_copy_live(workspace, folder, error);
}

gboolean cordon_journal_is_live(const char *folder)
{
    g_autofree char *mark = g_build_filename(folder, LIVE, NULL);

    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

/* Returns: when the machine that it was applied from was made, or 0. */
static gint64 machine_of(const char *folder)
{
    g_autofree char *file = g_build_filename(folder, CORDON_WORKSPACE_FACTS, NULL);
    g_autoptr(json_t) facts = cordon_workspace_read_facts(file, NULL);

    return cordon_json_int(facts, "created");
}

gboolean cordon_journals_share_machine(const char *one, const char *other)
{
    gint64 machine = machine_of(one);

    return machine != 0 && machine == machine_of(other);
}

static gboolean follows_live(const GPtrArray *folders, guint i)
{
    return i > 0 && cordon_journal_is_live(folders->pdata[i - 1]) &&
           cordon_journals_share_machine(folders->pdata[i - 1], folders->pdata[i]);
}

static gboolean goes_on(const GPtrArray *folders, guint i)
{
    return follows_live(folders, i) ||
           (i > 0 && cordon_journal_is_live(folders->pdata[i]) && follows_live(folders, i - 1) &&
            cordon_journals_share_machine(folders->pdata[i - 1], folders->pdata[i]));
}

guint cordon_journals_go_back(const GPtrArray *folders, guint count)
{
    guint i = folders->len;

    while (i > 0 && count > 0)
        count -= !goes_on(folders, --i);
    return i;
}
