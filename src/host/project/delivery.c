/*
 * The repository is judged as for a new run. Beyond that, each new blob is searched for secrets:
 * a start shows the user what goes in, but a sync may be running unwatched behind a careless
 * commit.
 */
#include "project/delivery.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/path.h"
#include "changes/refs.h"
#include "discover/project.h"
#include "project/contents.h"
#include "project/later.h"
#include "project/ledger.h"
#include "project/shadow.h"
#include "project/visit.h"

#define NAMES_MAX 5

typedef struct {
    CordonDelivery *delivery;
    const CordonBase *base;
    const CordonGiven *given;
    const CordonInventory *inventory;
    const CordonHistory *history;
} Packing;

void cordon_delivery_free(CordonDelivery *delivery)
{
    g_free(delivery->head);
    g_free(delivery->branch);
    g_hash_table_unref(delivery->refs);
    cordon_close(&delivery->pack);
    g_free(delivery->shallow);
    g_ptr_array_unref(delivery->withheld);
    g_string_free(delivery->absent, TRUE);
    g_free(delivery);
}

/* The branches that hold the guest's own commits are no news to it, unless it began on one. */
static void choose_refs(const Packing *packing, const char *workspace)
{
    const CordonHistory *history = packing->history;
    GHashTableIter iter;
    char *name, *id;

    g_hash_table_iter_init(&iter, history->refs);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&id)) {
        packing->delivery->has_host_remote |= g_str_has_prefix(name, "refs/remotes/host/");
        if (g_strcmp0(g_hash_table_lookup(packing->given->refs, name), id) != 0 &&
            (!cordon_refs_is_of_workspace(name, workspace) ||
             g_strcmp0(name, history->branch) == 0))
            g_hash_table_insert(packing->delivery->refs, g_strdup(name), g_strdup(id));
    }
}

static GPtrArray *list_ids(GHashTable *refs, const char *head)
{
    GPtrArray *ids = g_ptr_array_new();
    GHashTableIter iter;
    gpointer id;

    g_hash_table_iter_init(&iter, refs);
    while (g_hash_table_iter_next(&iter, NULL, &id))
        g_ptr_array_add(ids, id);
    if (head != NULL)
        g_ptr_array_add(ids, (char *)head);
    return ids;
}

/* Returns: lines "ID" or "ID PATH", for the objects that the guest may lack. */
static GString *list_objects(const Packing *packing, GError **error)
{
    const CordonDelivery *delivery = packing->delivery;
    g_autoptr(GPtrArray) wanted = list_ids(delivery->refs, delivery->head);
    g_autoptr(GPtrArray) known = list_ids(packing->given->refs, packing->given->host_head);
    g_autoptr(GString) input = cordon_history_beyond(wanted, known, "");

    if (input->len == 0)
        return g_steal_pointer(&input);

    CordonGit git = cordon_packing_git(packing->history->shadow);
    git.input = input;

    g_autoptr(GBytes) list = cordon_git_run(
        &git,
        CORDON_STRV("rev-list", "--objects", "--ignore-missing",
                    delivery->partial ? "--missing=allow-any" : "--missing=error", "--stdin"),
        error);
    return list != NULL ? g_string_new(cordon_git_text(list)) : NULL;
}

/* Returns: for each of @objects a line "ID TYPE SIZE PATH", its bytes and a newline. */
static GBytes *read_objects(const Packing *packing, const GString *objects, GError **error)
{
    g_autoptr(FILE) file = cordon_history_scratch_file(packing->history, "new", error);
    g_autoptr(GMappedFile) map = NULL;

    if (file != NULL &&
        cordon_packing_run(packing->history->shadow,
                           CORDON_STRV("cat-file", "--buffer",
                                       "--batch=%(objectname) %(objecttype) %(objectsize) %(rest)"),
                           objects, fileno(file), error))
        map = g_mapped_file_new_from_fd(fileno(file), FALSE, error);
    return map != NULL ? g_mapped_file_get_bytes(map) : NULL;
}

/* The name counts here too: the work tree may lack a committed file, or have other bytes there. */
static gboolean stays_out(const Packing *packing, const char *id, const char *path, GBytes *bytes)
{
    return g_hash_table_contains(packing->history->withheld, id) ||
           cordon_given_withholds(packing->given, id) ||
           (g_bytes_get_size(bytes) > 0 &&
            cordon_later_is_new_credential(packing->inventory, packing->base, path)) ||
           cordon_later_has_new_secret(packing->inventory, packing->base, path, bytes);
}

/* Returns: the ids of the @objects that go in, a line each. */
static GString *sift_objects(const Packing *packing, GBytes *objects, GError **error)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    gsize total;
    const char *all = g_bytes_get_data(objects, &total);

    for (gsize at = 0; at < total;) {
        const char *end = memchr(all + at, '\n', total - at);
        g_autofree char *header = g_strndup(all + at, end != NULL ? (gsize)(end - all) - at : 0);
        g_auto(GStrv) fields = g_strsplit(header, " ", 4);
        guint64 size;

        at += strlen(header) + 1;
        if (g_strv_length(fields) != 4 ||
            !g_ascii_string_to_unsigned(fields[2], 10, 0, total - at, &size, NULL)) {
            cordon_fail(error, "cannot read your new commits; see what `git fsck` says");
            return NULL;
        }
        g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(objects, at, size);

        if (g_str_equal(fields[1], "blob") && stays_out(packing, fields[0], fields[3], bytes))
            g_ptr_array_add(packing->delivery->withheld, g_strdup(fields[0]));
        else
            g_string_append_printf(ids, "%s\n", fields[0]);
        at += size + 1;
    }
    return g_steal_pointer(&ids);
}

static gboolean write_pack(const Packing *packing, const GString *ids, GError **error)
{
    g_autoptr(FILE) file = cordon_history_scratch_file(packing->history, "new.pack", error);

    if (file == NULL || !cordon_packing_run(packing->history->shadow,
                                            CORDON_STRV("pack-objects", "-q", "--window=0",
                                                        "--compression=1", "--stdout"),
                                            ids, fileno(file), error))
        return FALSE;
    packing->delivery->pack = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    return (packing->delivery->pack >= 0 && lseek(packing->delivery->pack, 0, SEEK_SET) == 0) ||
           cordon_fail_errno(error, "cannot read the pack of your new commits");
}

/* Returns: the paths (views) that have had one of the withheld blobs. */
static GPtrArray *find_withheld_paths(const Packing *packing)
{
    const GPtrArray *withheld = packing->delivery->withheld;
    const GArray *rows = packing->history->ledger->rows;
    g_autoptr(GHashTable) ids = cordon_change_path_table(NULL);
    g_autoptr(GHashTable) paths = g_hash_table_new(cordon_hash_string, g_str_equal);
    CordonBlob blob;

    for (guint i = 0; i < withheld->len; i++)
        g_hash_table_add(ids, g_strdup(withheld->pdata[i]));
    for (guint i = 0; withheld->len > 0 && i < rows->len; i++) {
        const CordonLedgerRow *row = &g_array_index(rows, CordonLedgerRow, i);

        for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
            if (g_hash_table_contains(ids, blob.id))
                g_hash_table_add(paths, (char *)row->path);
        }
    }
    return cordon_path_keys(paths);
}

/* A file that the guest has must stay in its checkout, or it would come back as deleted. */
static void name_withheld(const Packing *packing)
{
    g_autoptr(GPtrArray) paths = find_withheld_paths(packing);
    g_autoptr(GString) line = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++) {
        if (!cordon_base_lookup(packing->base, CORDON_BASE_CURRENT, paths->pdata[i], NULL))
            cordon_history_append_pattern(packing->delivery->absent, "/", paths->pdata[i]);
        if (i < NAMES_MAX)
            g_string_append_printf(line, "%s%s", i > 0 ? ", " : "", (char *)paths->pdata[i]);
    }
    if (paths->len > NAMES_MAX)
        g_string_append_printf(line, " and %u more", paths->len - NAMES_MAX);
    g_autofree char *shown = cordon_text_escape(line->str);

    if (paths->len > 0)
        cordon_tell("your commits go in without their versions of %s, which may be secret", shown);
}

static gboolean pack_objects(const Packing *packing, GError **error)
{
    g_autoptr(GString) listed = list_objects(packing, error);

    if (listed == NULL || listed->len == 0)
        return listed != NULL;

    g_autoptr(GBytes) objects = read_objects(packing, listed, error);
    g_autoptr(GString) ids = objects != NULL ? sift_objects(packing, objects, error) : NULL;

    if (ids == NULL)
        return FALSE;
    name_withheld(packing);
    return write_pack(packing, ids, error);
}

CordonDelivery *cordon_delivery_new(const char *root, const CordonPolicy *policy, const char *name,
                                    const CordonBase *base, GError **error)
{
    g_autoptr(CordonContents) contents = cordon_contents_new(root, policy, error);

    if (contents == NULL)
        return NULL;
    if (!contents->shares_history) {
        cordon_fail_as(error, CORDON_ERROR_REFUSED, "%s",
                       contents->why_no_history != NULL
                           ? "a new run would get no history; `cordon plan` says why"
                           : "the project is no longer a git repository");
        return NULL;
    }
    CordonHistory *history = contents->histories->pdata[0];

    if (!cordon_visit_check_head(history->source, history->branch, history->head, name,
                                 cordon_base_repository(base, ""), error))
        return NULL;
    if (cordon_later_screen(contents->project, base) &&
        !cordon_history_withhold(history, contents->project, error))
        return NULL;

    g_autoptr(CordonDelivery) delivery = g_new(CordonDelivery, 1);
    const Packing packing = { delivery, base, cordon_base_repository(base, ""), contents->project,
                              history };

    *delivery = (CordonDelivery){
        .head = g_strdup(history->head),
        .branch = g_strdup(history->branch),
        .refs = cordon_change_path_table(g_free),
        .pack = -1,
        .partial = history->partial,
        .shallow = g_strdup(g_hash_table_lookup(history->files, "shallow")),
        .withheld = g_ptr_array_new_with_free_func(g_free),
        .absent = g_string_new(NULL),
    };
    choose_refs(&packing, name);
    return pack_objects(&packing, error) ? g_steal_pointer(&delivery) : NULL;
}

char *cordon_delivery_digest(const char *root)
{
    g_autoptr(CordonProject) project = cordon_project_open(root, NULL);

    if (project == NULL || project->git_dir == NULL)
        return NULL;

    g_autoptr(GBytes) refs =
        cordon_packing_ask(project, CORDON_STRV("show-ref", "--head"), NULL, NULL);
    g_autoptr(GBytes) branch =
        cordon_packing_ask(project, CORDON_STRV("symbolic-ref", "-q", "HEAD"), NULL, NULL);

    if (refs == NULL || branch == NULL)
        return NULL;

    g_autofree char *both = g_strconcat(cordon_git_text(refs), cordon_git_text(branch), NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
}
