#include "review/journals.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "changes/writes.h"

char *cordon_journal_key(const char *project)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);
}

GPtrArray *cordon_journal_list(const char *key, GError **error)
{
    g_autofree char *last = cordon_dir_path(CORDON_DIR_STATE, "undo", key, NULL);
    g_autofree char *earlier = g_strconcat(last, ".earlier", NULL);
    g_auto(GStrv) names = cordon_list_folder(earlier, error);

    if (names == NULL)
        return NULL;

    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    for (char **name = names; *name != NULL; name++)
        g_ptr_array_add(folders, g_build_filename(earlier, *name, NULL));
    if (!cordon_is_missing(last))
        g_ptr_array_add(folders, g_steal_pointer(&last));
    return folders;
}

json_t *cordon_journal_load(const char *folder, GError **error)
{
    g_autofree char *file = g_build_filename(folder, CORDON_JOURNAL, NULL);
    g_autoptr(json_t) facts = cordon_json_load(file, CORDON_JOURNAL_VERSION, error);

    if (facts != NULL && (cordon_json_string(facts, "project") == NULL ||
                          cordon_json_string(facts, "name") == NULL)) {
        cordon_fail(error, "the journal in %s is damaged", folder);
        return NULL;
    }
    return g_steal_pointer(&facts);
}

char *cordon_journal_project(const json_t *facts)
{
    return cordon_json_to_bytes(json_object_get(facts, "project"));
}
