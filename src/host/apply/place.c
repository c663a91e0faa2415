#include "apply/place.h"

#include "apply/series.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "changes/writes.h"
#include "store/workspace.h"

#include <string.h>
#include <sys/file.h>

gboolean cordon_journal_lock(Place *place, const char *key, GError **error)
{
    g_autofree char *journals = cordon_dir_path(CORDON_DIR_STATE, "journal", NULL);
    g_autofree char *undos = cordon_dir_path(CORDON_DIR_STATE, "undo", NULL);
    g_autofree char *lock = g_strconcat(undos, "/", key, ".lock", NULL);

    place->key = g_strdup(key);
    place->active = g_build_filename(journals, key, NULL);
    place->done = g_build_filename(undos, key, NULL);
    place->draft = g_strconcat(place->done, ".draft", NULL);
    place->lock = cordon_make_dir(journals, error) && cordon_make_dir(undos, error)
                      ? cordon_lock(lock, LOCK_EX, error)
                      : -1;
    return place->lock >= 0 && cordon_remove_tree(place->draft, error);
}

void cordon_journal_leave(Place *place)
{
    if (place->draft == NULL)
        return;
    if (place->lock >= 0)
        cordon_remove_tree(place->draft, NULL);
    cordon_close(&place->lock);
    g_free(place->key);
    g_free(place->draft);
    g_free(place->active);
    g_free(place->done);
}

gboolean cordon_journal_reopen(const Place *place, const char *folder, GError **error)
{
    g_autofree char *file = g_build_filename(folder, CORDON_JOURNAL, NULL);
    g_autoptr(json_t) facts = cordon_journal_load(folder, error);

    if (facts == NULL)
        return FALSE;
    if (cordon_host_stamp_other(json_object_get(facts, "host"), folder) != NULL) {
        json_object_set_new(facts, "host", cordon_host_stamp(folder));
        if (!cordon_json_save(file, facts, (int)cordon_json_int(facts, "version"), error))
            return FALSE;
    }
    return cordon_move(folder, place->active, error);
}

/* Renamed first, so that half a journal is never taken for one. */
gboolean cordon_journal_delete(const Place *place, const char *folder, GError **error)
{
    return cordon_remove_tree(place->draft, error) && cordon_move(folder, place->draft, error) &&
           cordon_remove_tree(place->draft, error);
}

static gboolean make_room(const Place *place, const GPtrArray *folders, GError **error)
{
    g_autofree char *earlier = g_strconcat(place->done, ".earlier", NULL);

    if (cordon_is_missing(place->done))
        return TRUE;

    const char *newest =
        folders->len > 1 ? strrchr(folders->pdata[folders->len - 2], '/') + 1 : "0";
    g_autofree char *next = g_strdup_printf("%s/%012" G_GUINT64_FORMAT, earlier,
                                            g_ascii_strtoull(newest, NULL, 10) + 1);
    return cordon_make_dir(earlier, error) && cordon_move(place->done, next, error);
}

/* A live run is not asked for, edit by edit, so it costs the user none of the earlier applies. */
static void forget_oldest(const Place *place)
{
    g_autoptr(GPtrArray) folders = cordon_journal_list(place->key, NULL);

    if (folders == NULL || folders->len <= CORDON_UNDO_DEPTH)
        return;

    gboolean live = cordon_journal_is_live(folders->pdata[cordon_journals_go_back(folders, 1)]);
    guint kept = cordon_journals_go_back(folders, CORDON_UNDO_DEPTH + (live ? 1 : 0));
    for (guint i = 0; i < kept; i++)
        cordon_journal_delete(place, folders->pdata[i], NULL);
}

gboolean cordon_journal_file_away(const Place *place, GError **error)
{
    g_autoptr(GPtrArray) folders = cordon_journal_list(place->key, error);

    if (folders == NULL || !make_room(place, folders, error) ||
        !cordon_move(place->active, place->done, error))
        return FALSE;
    /* The apply is complete, and the next one will try again. */
    forget_oldest(place);
    return TRUE;
}

static void prune_project(const char *key)
{
    g_auto(Place) place = { 0 };
    g_autoptr(GPtrArray) folders =
        cordon_journal_lock(&place, key, NULL) ? cordon_journal_list(key, NULL) : NULL;

    /* Only from the oldest on: undo cannot go past a gap. */
    for (guint i = 0; folders != NULL && i < folders->len; i++) {
        g_autoptr(json_t) facts = cordon_journal_load(folders->pdata[i], NULL);
        g_autofree char *workspace =
            facts != NULL ? cordon_workspace_folder(cordon_json_string(facts, "name")) : NULL;

        if (workspace == NULL || !cordon_is_missing(workspace) ||
            !cordon_journal_delete(&place, folders->pdata[i], NULL))
            return;
    }
}

void cordon_undo_prune(void)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "undo", NULL);
    g_auto(GStrv) names = cordon_list_folder(folder, NULL);

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *key = g_strndup(*name, strcspn(*name, "."));

        if (g_str_has_suffix(*name, ".lock"))
            prune_project(key);
    }
}
