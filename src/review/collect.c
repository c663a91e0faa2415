/*
 * The guest's tree is the packs plus its listing. The change set is that tree against the base as
 * it is now, which apply and sync may have advanced. The host decides what stays behind before it
 * asks for any bytes, so an ignored build folder costs only its names.
 *
 * What no real file system could hold ends the collection. What a careless program could make,
 * such as a nested repository or a huge file, is left behind, so that the rest is not lost.
 */
#include "review/collect.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "project/project.h"
#include "review/commits.h"
#include "review/held.h"
#include "review/listing.h"
#include "review/patch.h"
#include "review/patterns.h"
#include "review/worktree.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FILE_SIZE_MAX (G_GUINT64_CONSTANT(4) << 30)
#define TOTAL_SIZE_MAX (G_GUINT64_CONSTANT(32) << 30)
#define WARNINGS_MAX 10
#define SILENCE_MAX_SECONDS 600

typedef struct {
    const CordonCollection *collection;
    const CordonListing *listing;
    CordonChanges *changes;
    const char *const *out;
    int stream, root;
    guint64 room; /* bytes that may still be stored */
} Collector;

static void leave_behind(Collector *collector, const char *path, const char *why)
{
    g_autofree char *start = g_strndup(path, 200);

    collector->changes->n_left_behind++;
    if (why != NULL && collector->changes->warnings->len < WARNINGS_MAX)
        g_ptr_array_add(collector->changes->warnings,
                        g_strdup_printf("%s stays behind: %s", start, why));
}

static gboolean is_output(const Collector *collector, const char *path)
{
    const char *const *out = collector->out;

    for (gsize i = 0; out != NULL && out[i] != NULL; i++) {
        if (cordon_path_is_within(path, out[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean may_come_back(Collector *collector, const char *path, gboolean ignored)
{
    const CordonListed *listed = g_hash_table_lookup(collector->listing->paths, path);
    CordonBoundary boundary = cordon_base_boundary(collector->collection->base, path);

    if ((ignored || boundary == CORDON_BOUNDARY_ONE_WAY) && !is_output(collector, path))
        leave_behind(collector, path, NULL);
    else if (boundary == CORDON_BOUNDARY_WITHHELD)
        leave_behind(collector, path, "that path was withheld from the guest");
    else if (!cordon_change_path_check(path, NULL))
        leave_behind(collector, path, "it is too deep, too long, or named like git's own folder");
    else if (listed != NULL && listed->size > FILE_SIZE_MAX)
        leave_behind(collector, path, "it is larger than 4 GiB");
    else
        return TRUE;
    return FALSE;
}

static GHashTable *find_ignored(const Collector *collector, const GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();

    for (guint i = 0; i < paths->len; i++) {
        if (!cordon_base_lookup(collector->collection->base, CORDON_BASE_CURRENT, paths->pdata[i],
                                NULL) &&
            cordon_change_path_check(paths->pdata[i], NULL))
            g_ptr_array_add(fresh, paths->pdata[i]);
    }
    if (fresh->len == 0)
        return g_hash_table_new(cordon_hash_string, g_str_equal);

    g_autoptr(CordonProject) project = cordon_project_open(collector->collection->project, error);
    return project != NULL ? cordon_project_ignored(project, fresh, error) : NULL;
}

/* Returns: the sorted paths that may differ. They belong to the listing or the base. */
static GPtrArray *list_suspects(const Collector *collector)
{
    g_autoptr(GPtrArray) advanced = cordon_base_list_advanced(collector->collection->base);
    GPtrArray *paths = cordon_change_path_keys(collector->listing->paths);

    for (guint i = 0; i < advanced->len; i++) {
        if (!g_hash_table_contains(collector->listing->paths, advanced->pdata[i]))
            g_ptr_array_add(paths, advanced->pdata[i]);
    }
    g_ptr_array_sort(paths, cordon_path_compare);
    return paths;
}

static gboolean needs_bytes(const Collector *collector, const char *path)
{
    const CordonListed *listed = g_hash_table_lookup(collector->listing->paths, path);

    return listed != NULL && S_ISREG(listed->mode);
}

static gboolean fail_too_large(GError **error, guint64 room)
{
    g_autofree char *size = g_format_size_full(room, G_FORMAT_SIZE_IEC_UNITS);

    return cordon_fail(
        error, "the guest's changes need more than the %s there is room for; %s", size,
        room == TOTAL_SIZE_MAX ? "have git ignore the large files" : "free some disk space");
}

static gboolean ask_for_bytes(const Collector *collector, const GPtrArray *paths, GError **error)
{
    cordon_autobuffer CordonBuffer wants = { 0 };
    guint64 total = 0;

    for (guint i = 0; i < paths->len; i++) {
        const CordonListed *listed =
            g_hash_table_lookup(collector->listing->paths, paths->pdata[i]);

        if (!needs_bytes(collector, paths->pdata[i]))
            continue;
        total += listed->size;
        cordon_wire_record_encode(
            &wants, &(CordonWireRecord){ .kind = CORDON_RECORD_WANT, .path = paths->pdata[i] });
    }
    if (total > collector->room)
        return fail_too_large(error, collector->room);
    cordon_wire_record_encode(&wants, &(CordonWireRecord){ .kind = CORDON_RECORD_END });
    return cordon_wire_write(collector->stream, wants.data, wants.length) ||
           cordon_fail_errno(error, "cannot ask the guest for its changes");
}

static gboolean receive_file(Collector *collector, CordonChange *change, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    if (!cordon_listing_next(collector->stream, &storage, &record, error))
        return FALSE;
    if (strcmp(record.path, change->path) != 0 ||
        (record.kind != CORDON_RECORD_FILE && record.kind != CORDON_RECORD_REMOVE))
        return cordon_fail(error, "the guest sent something other than the file it was asked for");
    if (record.kind == CORDON_RECORD_REMOVE)
        return TRUE;
    if (record.size > MIN(collector->room, FILE_SIZE_MAX))
        return cordon_fail(error, "the guest sent far more than it had listed");
    collector->room -= record.size;
    change->mode[CORDON_NEW] = cordon_mode_simplify(S_IFREG | record.mode);
    change->size[CORDON_NEW] = record.size;

    g_autofree char *file = cordon_changes_side_file(collector->changes, change, CORDON_NEW);
    cordon_autofd int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return cordon_worktree_fail(error, "create", file);
    for (guint64 left = record.size; left > 0;) {
        char block[65536];
        gsize count = MIN(left, sizeof block);

        if (!cordon_wire_read(collector->stream, block, count))
            return cordon_fail_errno(error, "cannot read the guest's changes");
        if (!cordon_write_all(fd, block, count))
            return cordon_worktree_fail(error, "write", file);
        left -= count;
    }
    return TRUE;
}

static gboolean read_base(const CordonBase *base, CordonBaseView view, const char *path,
                          CordonContent *content, GError **error)
{
    CordonBaseFile file;

    if (!cordon_base_lookup(base, view, path, &file))
        return TRUE;
    *content = (CordonContent){ file.mode, cordon_base_read(base, view, path, error) };
    return content->bytes != NULL;
}

static gboolean store_new_side(Collector *collector, CordonChange *change, GError **error)
{
    const CordonListed *listed = g_hash_table_lookup(collector->listing->paths, change->path);
    g_auto(CordonContent) new = { 0 };

    if (needs_bytes(collector, change->path))
        return receive_file(collector, change, error);
    if (listed != NULL)
        new = (CordonContent){ listed->mode, g_bytes_new(listed->target, listed->size) };
    else if (!read_base(collector->collection->base, CORDON_BASE_ORIGINAL, change->path, &new,
                        error))
        return FALSE;
    return cordon_changes_write(collector->changes, change, CORDON_NEW, new.mode, new.bytes, error);
}

/* An ignored --out file never went in, so it replaces whatever an earlier build left. */
static gboolean read_old_side(const Collector *collector, const CordonChange *change,
                              CordonContent *old, GError **error)
{
    if (!change->is_output || change->mode[CORDON_NEW] == 0)
        return read_base(collector->collection->base, CORDON_BASE_CURRENT, change->path, old,
                         error);
    if (!cordon_worktree_read(collector->root, change->path, old, error))
        return FALSE;
    old->mode = old->bytes != NULL ? cordon_mode_simplify(old->mode) : 0;
    return TRUE;
}

static gboolean add_change(Collector *collector, const char *path, gboolean ignored, GError **error)
{
    CordonChanges *changes = collector->changes;
    CordonChange *change = cordon_changes_add(changes, path);
    g_auto(CordonContent) old = { 0 };
    g_auto(CordonContent) new = { 0 };

    change->is_output = ignored;
    if (!store_new_side(collector, change, error) || !read_old_side(collector, change, &old, error))
        return FALSE;

    if (old.mode == change->mode[CORDON_NEW]) {
        new = (CordonContent){ old.mode, cordon_changes_read(changes, change, CORDON_NEW, error) };
        if (new.bytes == NULL)
            return FALSE;
        if (cordon_content_equal(&old, &new)) {
            g_autofree char *file = cordon_changes_side_file(changes, change, CORDON_NEW);

            g_ptr_array_remove_index(changes->files, change->number);
            return new.mode == 0 || unlink(file) == 0 ||
                   cordon_worktree_fail(error, "remove", file);
        }
    }
    return cordon_changes_write(changes, change, CORDON_OLD, old.mode, old.bytes, error);
}

static gboolean collect_files(Collector *collector, GError **error)
{
    g_autoptr(GPtrArray) suspects = list_suspects(collector);
    g_autoptr(GHashTable) ignored = find_ignored(collector, suspects, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord end;

    if (ignored == NULL)
        return FALSE;
    for (guint i = 0; i < suspects->len; i++) {
        const char *path = suspects->pdata[i];
        if (may_come_back(collector, path, g_hash_table_contains(ignored, path)))
            g_ptr_array_add(paths, (gpointer)path);
    }
    if (!ask_for_bytes(collector, paths, error))
        return FALSE;
    for (guint i = 0; i < paths->len; i++) {
        if (!add_change(collector, paths->pdata[i], g_hash_table_contains(ignored, paths->pdata[i]),
                        error))
            return FALSE;
    }
    if (!cordon_listing_next(collector->stream, &storage, &end, error))
        return FALSE;
    return end.kind == CORDON_RECORD_END ||
           cordon_fail(error, "the guest sent more files than it was asked for");
}

/* Returns: the --out paths in their shortest form, "" being the whole project. */
static GStrv resolve_out(const CordonCollection *collection, CordonChanges *changes)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    for (gsize i = 0; collection->out != NULL && collection->out[i] != NULL; i++) {
        g_autofree char *path = g_canonicalize_filename(collection->out[i], collection->project);
        gsize top = strlen(collection->project);

        if (cordon_path_is_within(path, collection->project))
            g_strv_builder_add(paths, path + top + (path[top] == '/'));
        else
            g_ptr_array_add(changes->warnings,
                            g_strdup_printf("--out %s is outside the project", collection->out[i]));
    }
    return g_strv_builder_end(paths);
}

static CordonListing *ask_for_listing(const CordonCollection *collection, const char *const *out,
                                      int stream, GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);
    const struct timeval patience = { .tv_sec = SILENCE_MAX_SECONDS };

    if (patterns == NULL)
        return NULL;

    const CordonTreeRequest request = {
        .flags = collection->last ? CORDON_TREE_KILL : 0,
        .paths = out,
        .skip = cordon_patterns_left_behind(patterns),
    };
    if (setsockopt(stream, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(stream, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        !cordon_tree_request_send(stream, &request)) {
        cordon_fail_errno(error, "cannot ask the guest for its changes");
        return NULL;
    }
    return cordon_listing_receive(stream, collection->base, error);
}

/* Checking such a commit out would overwrite the host's file: git does not spare ignored ones. */
static gboolean hold_withheld_in_commits(CordonChanges *changes, const CordonBase *base,
                                         GError **error)
{
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);

    if (changes->branches->len > 0 && !cordon_commits_add_candidates(changes, candidates, error))
        return FALSE;
    for (guint i = 0; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];

        if (cordon_base_boundary(base, candidate->path) == CORDON_BOUNDARY_WITHHELD)
            g_hash_table_insert(changes->held_in_commits, g_strdup(candidate->path),
                                g_strdup("would replace a file that was withheld from the guest"));
    }
    return TRUE;
}

static gboolean fill(const CordonCollection *collection, int stream, CordonChanges *changes,
                     GError **error)
{
    g_auto(GStrv) out = resolve_out(collection, changes);
    g_autoptr(CordonListing) listing =
        ask_for_listing(collection, (const char *const *)out, stream, error);
    cordon_autofd int root = listing ? cordon_worktree_open(collection->project, error) : -1;
    Collector collector = { collection, listing, changes,       (const char *const *)out,
                            stream,     root,    TOTAL_SIZE_MAX };
    struct statvfs disk;

    if (root < 0)
        return FALSE;
    if (statvfs(changes->folder, &disk) == 0)
        collector.room = MIN(TOTAL_SIZE_MAX, (guint64)disk.f_bavail * disk.f_frsize);
    changes->n_left_behind = listing->n_skipped;
    changes->has_history = cordon_base_has_history(collection->base);
    changes->start_commit = g_strdup(cordon_base_head(collection->base));
    if (!collect_files(&collector, error))
        return FALSE;
    if (listing->commits)
        cordon_commits_fetch(changes, collection);
    if (!hold_withheld_in_commits(changes, collection->base, error))
        return FALSE;
    return !cordon_changes_pending(changes) ||
           (cordon_patch_count_lines(changes, error) && cordon_held_judge(changes, error) &&
            cordon_changes_save(changes, error) && cordon_content_sync(changes->folder, error));
}

CordonChanges *cordon_collect(const CordonCollection *collection, int stream, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(collection->name);
    g_autofree char *draft = g_strconcat(folder, ".draft", NULL);
    cordon_autofd int lock = cordon_changes_lock(collection->name, error);

    if (lock < 0 || !cordon_remove_tree(draft, error))
        return NULL;

    g_autoptr(CordonChanges) changes =
        cordon_changes_new(collection->name, draft, collection->project, error);
    gboolean ok = changes != NULL && fill(collection, stream, changes, error) &&
                  cordon_changes_discard(collection->name, error);
    if (ok && cordon_changes_pending(changes) && rename(draft, folder) != 0)
        ok = cordon_worktree_fail(error, "store", folder);
    cordon_remove_tree(draft, NULL);
    if (!ok)
        return NULL;
    g_free(changes->folder);
    changes->folder = g_steal_pointer(&folder);
    return g_steal_pointer(&changes);
}
