/*
 * In a repository, uncommitted work has no other copy, and `git stash`, `checkout` or `clean` in
 * the guest comes back looking like any other change. A change throws such work away if it deletes
 * the file without moving it, puts it back as HEAD or the index has it, or writes something else
 * over it. The last is told from an edit by whether any of the user's own lines is still there.
 *
 * What an earlier apply wrote is not the user's work. What was in the file before that may be,
 * and so may what was in a file that an apply moved there.
 */
#include "intake/uncommitted.h"

#include "base/bytes.h"
#include "base/file.h"
#include "base/hash.h"
#include "git/repository.h"
#include "intake/commits-blobs.h"
#include "intake/lent.h"
#include "intake/lines.h"
#include "intake/past.h"

#include <string.h>
#include <sys/stat.h>

#define DELETES "would delete work that you have not committed"
#define REVERTS "would throw away edits that you have not committed"
#define MOVES "would move work that you have not committed"
#define TEXT_MAX (8 << 20)

enum {
    IN_HEAD,
    IN_INDEX,
    VERSIONS
};

typedef struct {
    guint32 mode;
    const char *id;
} Version;

typedef struct {
    CordonRepository *repository;
    GBytes *lists[VERSIONS];
    GHashTable *entries[VERSIONS]; /* path -> its record in that list */
} Checkout;

typedef struct {
    CordonChanges *changes;
    int root;
    const char *const *journals;
    GHashTable *checkouts; /* folder -> Checkout, or NULL where there is no repository */
    gboolean is_live;
    CordonPast *past;
    GHashTable *arriving; /* the hashes of what the set writes unasked */
    GError *failure;
} Inspection;

/* One file as it is on the host, and as git has it. */
typedef struct {
    const Checkout *checkout;
    const CordonChange *change;
    Version versions[VERSIONS];
    CordonContent host, own, new; /* `own` is the host's before any apply */
    GError **failure;             /* the first, of git */
} File;

static void checkout_free(gpointer data)
{
    Checkout *checkout = data;

    for (int i = 0; checkout != NULL && i < VERSIONS; i++) {
        g_clear_pointer(&checkout->entries[i], g_hash_table_unref);
        g_clear_pointer(&checkout->lists[i], g_bytes_unref);
    }
    if (checkout != NULL)
        cordon_repository_free(checkout->repository);
    g_free(checkout);
}

static void file_clear(File *file)
{
    cordon_content_clear(&file->host);
    cordon_content_clear(&file->own);
    cordon_content_clear(&file->new);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(File, file_clear)

/* Records are "MODE ID\tPATH". */
static gboolean read_list(Checkout *checkout, int which, const char *const *args, GError **error)
{
    checkout->entries[which] = g_hash_table_new(cordon_hash_string, g_str_equal);
    if (args == NULL)
        return TRUE;
    checkout->lists[which] = cordon_repository_run(checkout->repository, args, NULL, error);
    if (checkout->lists[which] == NULL)
        return FALSE;

    g_autoptr(GPtrArray) records = cordon_git_split(checkout->lists[which]);
    for (guint i = 0; i < records->len; i++) {
        char *tab = strchr(records->pdata[i], '\t');

        if (tab != NULL)
            g_hash_table_insert(checkout->entries[which], tab + 1, records->pdata[i]);
    }
    return TRUE;
}

static gboolean open_checkout(Inspection *inspection, const char *folder, GError **error)
{
    g_autofree char *dot_git = cordon_change_path_join(folder, ".git");
    g_autofree char *root = g_build_filename(inspection->changes->project, folder, NULL);
    gboolean is_plain = cordon_worktree_mode(inspection->root, dot_git) == 0;
    g_autoptr(CordonProject) project = is_plain ? NULL : cordon_lent_project(root, error);

    if (!is_plain && project == NULL)
        return FALSE;
    if (is_plain || project->git_dir == NULL)
        return g_hash_table_insert(inspection->checkouts, g_strdup(folder), NULL);

    CordonRepository *repository = cordon_repository_new(g_steal_pointer(&project), NULL, error);
    if (repository == NULL)
        return FALSE;

    Checkout *checkout = g_new0(Checkout, 1);
    g_hash_table_insert(inspection->checkouts, g_strdup(folder), checkout);
    checkout->repository = repository;
    repository->git.work_tree = repository->project->root;

    g_autoptr(GString) question = g_string_new("HEAD\n");
    g_autoptr(GBytes) head = cordon_repository_run(
        repository, CORDON_STRV("cat-file", "--batch-check=found"), question, error);
    return head != NULL &&
           read_list(checkout, IN_HEAD,
                     g_str_has_prefix(g_bytes_get_data(head, NULL), "found")
                         ? CORDON_STRV("ls-tree", "-r", "-z", "--full-tree", "HEAD")
                         : NULL,
                     error) &&
           read_list(checkout, IN_INDEX, CORDON_STRV("ls-files", "-s", "-z"), error);
}

/* "MODE TYPE ID\t" from ls-tree, or "MODE ID STAGE\t" from ls-files. */
static Version parse_version(const char *record, int which)
{
    const char *id = record != NULL ? strchr(record, ' ') : NULL;

    if (id != NULL && which == IN_HEAD)
        id = strchr(id + 1, ' ');
    return id != NULL ? (Version){ (guint32)g_ascii_strtoull(record, NULL, 8), id + 1 }
                      : (Version){ 0 };
}

static gboolean find_versions(Inspection *inspection, File *file, const char *path, GError **error)
{
    g_autofree char *folder = g_strdup(path);

    file->checkout = NULL;

    while (file->checkout == NULL && cordon_change_path_ascend(folder)) {
        if (!g_hash_table_contains(inspection->checkouts, folder) &&
            !open_checkout(inspection, folder, error))
            return FALSE;
        file->checkout = g_hash_table_lookup(inspection->checkouts, folder);
    }
    path += strlen(folder) + (*folder != '\0');
    for (int i = 0; file->checkout != NULL && i < VERSIONS; i++)
        file->versions[i] = parse_version(g_hash_table_lookup(file->checkout->entries[i], path), i);
    return TRUE;
}

static char *id_of(const Version *version)
{
    return g_strndup(version->id, strcspn(version->id, " \t"));
}

static gboolean has_id(GBytes *bytes, const Version *version)
{
    g_autofree char *id = id_of(version);

    return cordon_blob_has_id(bytes, id);
}

/* A blob that is too large, or missing from a partial clone, counts as empty. */
static GBytes *read_version(const File *file, const Version *version)
{
    const CordonRepository *repository = file->checkout->repository;
    g_autofree char *id = version->mode != 0 ? id_of(version) : NULL;
    g_autoptr(GString) question = g_string_new(id);
    g_autoptr(GBytes) size =
        id != NULL && *file->failure == NULL
            ? cordon_repository_run(repository,
                                    CORDON_STRV("cat-file", "--batch-check=size %(objectsize)"),
                                    question, file->failure)
            : NULL;
    const char *answer = size != NULL ? g_bytes_get_data(size, NULL) : "";
    GBytes *blob = NULL;

    if (g_str_has_prefix(answer, "size ") &&
        g_ascii_strtoull(answer + strlen("size "), NULL, 10) <= TEXT_MAX)
        blob = cordon_repository_run(repository, CORDON_STRV("cat-file", "blob", id), NULL,
                                     file->failure);
    return blob != NULL ? blob : g_bytes_new_static("", 0);
}

static gboolean is_lfs_pointer_to(GBytes *pointer, GBytes *bytes)
{
    const char *text = g_bytes_get_data(pointer, NULL);

    if (g_bytes_get_size(pointer) == 0 || !g_str_has_prefix(text, "version https://git-lfs"))
        return FALSE;

    g_autofree char *hash = cordon_bytes_sha256(bytes);
    return strstr(text, hash) != NULL;
}

/* Whether a checkout of @version gives @content, execute bit aside. */
static gboolean is_version(const File *file, const CordonContent *content, const Version *version)
{
    if (content->bytes == NULL || version->mode == 0)
        return content->bytes == NULL && version->mode == 0;
    if (has_id(content->bytes, version))
        return TRUE;

    g_autoptr(GBytes) blob = read_version(file, version);
    return cordon_lines_equal(blob, content->bytes) || is_lfs_pointer_to(blob, content->bytes);
}

static gboolean is_committed(const CordonContent *content, gpointer file)
{
    return is_version(file, content, &((const File *)file)->versions[IN_HEAD]);
}

static gboolean has_lines(GBytes *bytes)
{
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);

    return size == 0 || (size <= TEXT_MAX && memchr(data, '\0', size) == NULL);
}

static gboolean reverts(const File *file, const Version *version, GBytes *given)
{
    if (is_version(file, &file->own, version))
        return FALSE;
    if (version->mode != 0 && is_version(file, &file->new, version))
        return TRUE;
    if (file->own.bytes == NULL)
        return FALSE;
    if (!has_lines(given) || !has_lines(file->own.bytes) || !has_lines(file->new.bytes))
        return cordon_bytes_equal(file->own.bytes, given) &&
               !cordon_bytes_start_with(file->new.bytes, given);

    g_autoptr(GBytes) committed = read_version(file, version);
    return cordon_lines_all_lost(committed, file->own.bytes, given, file->new.bytes);
}

static gboolean reverts_mode(const File *file)
{
    const guint32 *mode = file->change->mode;

    return S_ISREG(mode[CORDON_OLD]) && S_ISREG(mode[CORDON_NEW]) &&
           mode[CORDON_OLD] != mode[CORDON_NEW] &&
           mode[CORDON_NEW] == file->versions[IN_HEAD].mode &&
           cordon_mode_simplify(file->own.mode) == mode[CORDON_OLD] &&
           is_version(file, &file->new, &file->versions[IN_HEAD]);
}

static gboolean is_moved(const Inspection *inspection, GBytes *bytes)
{
    g_autofree char *hash = cordon_bytes_sha256(bytes);

    return g_hash_table_contains(inspection->arriving, hash);
}

static gboolean find_arriving(Inspection *inspection, GError **error)
{
    const GPtrArray *files = inspection->changes->files;

    inspection->arriving = cordon_change_path_table(NULL);
    for (guint i = 0; i < files->len; i++) {
        const CordonChange *change = files->pdata[i];

        if (change->mode[CORDON_NEW] == 0 || S_ISDIR(change->mode[CORDON_NEW]) ||
            (change->held != NULL && !change->applied))
            continue;

        g_autoptr(GBytes) bytes =
            cordon_changes_read(inspection->changes, change, CORDON_NEW, error);
        if (bytes == NULL)
            return FALSE;
        g_hash_table_add(inspection->arriving, cordon_bytes_sha256(bytes));
    }
    return TRUE;
}

static gboolean judge(Inspection *inspection, const File *file, const char **verdict,
                      GError **error)
{
    g_autoptr(GBytes) given =
        cordon_changes_read(inspection->changes, file->change, CORDON_OLD, error);
    const Version *head = &file->versions[IN_HEAD], *index = &file->versions[IN_INDEX];

    if (given == NULL)
        return FALSE;

    /* What the user has edited since the guest got the file is merged, or is a conflict. */
    const CordonContent old = { file->change->mode[CORDON_OLD],
                                file->change->mode[CORDON_OLD] != 0 ? given : NULL };
    if (!cordon_content_equal(&old, &file->host) &&
        (file->new.bytes == NULL || is_version(file, &old, head)))
        return TRUE;
    if (file->new.bytes != NULL) {
        if (reverts(file, head, given) || reverts(file, index, given))
            *verdict = REVERTS;
    } else if (file->own.bytes != NULL && !is_version(file, &file->own, head)) {
        if (inspection->arriving == NULL && !find_arriving(inspection, error))
            return FALSE;
        if (!is_moved(inspection, given))
            *verdict = DELETES;
        /* The rounds are folded into one journal, where an edit would hide the move for good. */
        else if (inspection->is_live)
            *verdict = MOVES;
    }
    return TRUE;
}

/* Judges the change as one to each of @sources in turn, which grows as moves lead further back. */
static gboolean judge_sources(Inspection *inspection, File *file, GPtrArray *sources,
                              const char **verdict, GError **error)
{
    for (guint i = 0; *verdict == NULL && i < sources->len; i++) {
        const CordonDeleted *source = sources->pdata[i];

        if (!find_versions(inspection, file, source->path, error))
            return FALSE;
        if (file->checkout == NULL)
            continue;
        cordon_content_clear(&file->own);
        file->own =
            cordon_past_unwind_deleted(inspection->past, source, is_committed, file, sources);
        if (file->own.bytes != NULL && !is_committed(&file->own, file) &&
            !judge(inspection, file, verdict, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean inspect(Inspection *inspection, CordonChange *change, GError **error)
{
    g_auto(File) file = { .change = change, .failure = &inspection->failure };
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    const char *verdict = NULL;

    if (!find_versions(inspection, &file, change->path, error))
        return FALSE;
    if (file.checkout == NULL ||
        (change->mode[CORDON_OLD] == 0 && file.versions[IN_HEAD].mode == 0 &&
         file.versions[IN_INDEX].mode == 0))
        return TRUE;
    if (!cordon_worktree_read(inspection->root, change->path, &file.host, error))
        return FALSE;
    if (change->mode[CORDON_NEW] != 0 && !S_ISDIR(change->mode[CORDON_NEW])) {
        file.new =
            (CordonContent){ change->mode[CORDON_NEW],
                             cordon_changes_read(inspection->changes, change, CORDON_NEW, error) };
        if (file.new.bytes == NULL)
            return FALSE;
    }

    /* Most files are as HEAD has them, and the user may have made the same change. */
    if (cordon_content_equal(&file.host, &file.new) ||
        (cordon_mode_simplify(file.host.mode) == file.versions[IN_HEAD].mode &&
         is_version(&file, &file.host, &file.versions[IN_HEAD])))
        return TRUE;
    if (inspection->past == NULL)
        inspection->past = cordon_past_load(inspection->journals);
    file.own = cordon_past_unwind(inspection->past, change->path, &file.host, is_committed, &file,
                                  sources);
    if (reverts_mode(&file))
        verdict = REVERTS;
    else if (!judge(inspection, &file, &verdict, error) ||
             !judge_sources(inspection, &file, sources, &verdict, error))
        return FALSE;
    /* Whoever approves it for another reason must learn of this one too. */
    if (verdict != NULL) {
        char *other = change->held_anyway = change->held;

        change->loses_work = TRUE;

        change->held = other != NULL ? g_strconcat(other, "; ", verdict, NULL) : g_strdup(verdict);
    }
    return TRUE;
}

gboolean cordon_uncommitted_hold(CordonChanges *changes, const char *const *journals,
                                 gboolean is_live, GError **error)
{
    cordon_autofd int root = cordon_worktree_open(changes->project, error);
    g_autoptr(GHashTable) checkouts = cordon_change_path_table(checkout_free);
    Inspection inspection = { changes, root, journals, checkouts, is_live };
    gboolean ok = root >= 0;

    /* Deletions go last: a file is moved only if its new place is not held. */
    for (int deletions = 0; deletions <= 1; deletions++) {
        for (guint i = 0; ok && i < changes->files->len; i++) {
            CordonChange *change = changes->files->pdata[i];
            guint32 mode = change->mode[CORDON_NEW];

            if (!change->applied && !change->is_output && (mode == 0 || S_ISDIR(mode)) == deletions)
                ok = inspect(&inspection, change, error) && inspection.failure == NULL;
        }
    }
    if (inspection.failure != NULL) {
        g_clear_error(error);
        g_propagate_error(error, inspection.failure);
    }
    g_clear_pointer(&inspection.past, cordon_past_free);
    g_clear_pointer(&inspection.arriving, g_hash_table_unref);
    return ok;
}

void cordon_uncommitted_release(CordonChanges *changes)
{
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        if (!change->applied && change->loses_work) {
            g_free(change->held);
            change->held = g_steal_pointer(&change->held_anyway);
            change->loses_work = FALSE;
        }
    }
}
