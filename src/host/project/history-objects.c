/*
 * Objects are chosen by reachability, one by one: a pack file of the host's may also hold stashes
 * and abandoned commits. A loose object is copied as it is. The rest go through pack-objects,
 * which reuses their compressed bytes. Nothing is compressed twice either way.
 *
 * A withheld blob is replaced twice. refs/replace gives git one stand-in to show for all of them.
 * But commit, gc and pack-objects ignore replacements and fail on a missing object, so a filler is
 * stored under the blob's own id as well. Only fsck checks that an object matches its id.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "changes/given.h"
#include "os/os.h"
#include "project/history.h"
#include "project/shadow.h"

/* A path may not be UTF-8, as a JSON key must. */
static char *note_key(const CordonHistory *history)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, history->folder, -1);
}

static const json_t *find_note(const CordonHistory *history, const json_t *notes)
{
    g_autofree char *key = note_key(history);

    return json_object_get(notes, key);
}

/* Returns: (nullable): a digest of the withheld blobs' ids, if there are any. */
static char *digest_withheld(const CordonHistory *history)
{
    guint count;
    g_autofree char **ids = (char **)g_hash_table_get_keys_as_array(history->withheld, &count);

    qsort(ids, count, sizeof *ids, cordon_path_compare);
    g_autofree char *all = g_strjoinv("", ids);

    return count > 0 ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1) : NULL;
}

void cordon_history_note(const CordonHistory *history, json_t *notes)
{
    g_autofree char *key = note_key(history), *withheld = digest_withheld(history);
    json_t *tips = json_array();

    for (guint i = 0; i < history->tips->len; i++)
        json_array_append_new(tips, json_string(history->tips->pdata[i]));
    json_object_set_new(notes, key,
                        json_pack("{s:s?,s:s,s:s?,s:o}", "head", history->head, "extent",
                                  history->extent, "withheld", withheld, "tips", tips));
}

const char *cordon_history_noted_head(const CordonHistory *history, const json_t *notes)
{
    return cordon_json_string(find_note(history, notes), "head");
}

GString *cordon_history_beyond(const GPtrArray *wanted, const GPtrArray *known, const char *more)
{
    g_autoptr(GHashTable) set = g_hash_table_new(cordon_hash_string, g_str_equal);
    GString *input = g_string_new(more);

    for (guint i = 0; i < known->len; i++)
        g_hash_table_add(set, known->pdata[i]);
    for (guint i = 0; i < wanted->len; i++) {
        if (!g_hash_table_contains(set, wanted->pdata[i]))
            g_string_append_printf(input, "%s\n", (char *)wanted->pdata[i]);
    }
    for (guint i = 0; input->len > 0 && i < known->len; i++)
        g_string_append_printf(input, "^%s\n", (char *)known->pdata[i]);
    return input;
}

static GPtrArray *noted_tips(const CordonHistory *history, const json_t *notes)
{
    const json_t *tips = json_object_get(find_note(history, notes), "tips");
    GPtrArray *list = g_ptr_array_new();

    for (gsize i = 0; i < json_array_size(tips); i++) {
        if (json_is_string(json_array_get(tips, i)))
            g_ptr_array_add(list, (char *)json_string_value(json_array_get(tips, i)));
    }
    return list;
}

static const char *missing_option(const CordonHistory *history)
{
    return history->partial ? "--missing=allow-any" : "--missing=error";
}

gboolean cordon_history_reaches(const CordonHistory *history, const GPtrArray *others)
{
    g_autoptr(GString) input = cordon_history_beyond(others, history->tips, "");

    if (input->len == 0)
        return TRUE;
    g_autoptr(GBytes) lost = cordon_packing_ask(
        history->shadow,
        CORDON_STRV("rev-list", "--objects", "-1", missing_option(history), "--stdin"), input,
        NULL);

    return lost != NULL && g_bytes_get_size(lost) == 0;
}

gboolean cordon_history_covers(const CordonHistory *history, const json_t *notes)
{
    const json_t *note = find_note(history, notes);
    g_autofree char *withheld = digest_withheld(history);
    g_autoptr(GPtrArray) noted = noted_tips(history, notes);

    return g_strcmp0(cordon_json_string(note, "extent"), history->extent) == 0 &&
           g_strcmp0(cordon_json_string(note, "withheld"), withheld) == 0 &&
           cordon_history_reaches(history, noted);
}

FILE *cordon_history_scratch_file(const CordonHistory *history, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(history->shadow->git_dir, name, NULL);
    FILE *file = fopen(path, "w+e");

    if (file == NULL)
        cordon_fail_errno(error, "cannot create %s", path);
    return file;
}

/* Returns: a file of lines "ID" or "ID PATH", which can run to millions. */
static FILE *list_objects(const CordonHistory *history, const json_t *notes, const char *more,
                          GError **error)
{
    g_autoptr(GPtrArray) noted = noted_tips(history, notes);
    g_autoptr(GString) input = cordon_history_beyond(history->tips, noted, more);
    g_autoptr(FILE) list = cordon_history_scratch_file(history, "listed", error);

    if (list == NULL ||
        (input->len > 0 &&
         !cordon_packing_run(history->shadow,
                             CORDON_STRV("rev-list", "--objects", "--ignore-missing",
                                         missing_option(history), "--stdin"),
                             input, fileno(list), error)))
        return NULL;
    rewind(list);
    return g_steal_pointer(&list);
}

static char *loose_name(const char *id)
{
    return g_strdup_printf("objects/%.2s/%s", id, id + 2);
}

static GString *blob_of(const char *text)
{
    GString *object = g_string_new(NULL);

    g_string_printf(object, "blob %zu%c%s", strlen(text), '\0', text);
    return object;
}

/* A loose object is a zlib stream (RFC 1950). This one is a single block, stored as it is. */
static gboolean add_loose(const CordonHistory *history, const char *id, const GString *object,
                          CordonDisk *disk, GError **error)
{
    g_autofree char *name = loose_name(id);
    g_autoptr(GByteArray) stream = g_byte_array_new();
    guint8 size = (guint8)object->len;
    guint32 low = 1, high = 0;

    g_assert(size == object->len);
    for (gsize i = 0; i < size; i++) {
        low = (low + (guint8)object->str[i]) % 65521;
        high = (high + low) % 65521;
    }
    guint32 adler = GUINT32_TO_BE(high << 16 | low);

    g_byte_array_append(stream, (guint8[]){ 0x78, 0x01, 0x01, size, 0, (guint8)~size, 0xff }, 7);
    g_byte_array_append(stream, (const guint8 *)object->str, size);
    g_byte_array_append(stream, (const guint8 *)&adler, sizeof adler);
    return cordon_disk_add_bytes(disk, history->folder, name, stream->data, stream->len, error);
}

/*
 * A filler can end up in the pack of the guest's commits. Git makes no delta against less than 50
 * bytes, which the host would resolve against the real blob, and refuses a pack with two alike.
 */
static gboolean add_filler(const CordonHistory *history, const char *id, CordonDisk *disk,
                           GError **error)
{
    g_autofree char *text = g_strdup_printf("cordon withheld %.24s\n", id);
    g_autoptr(GString) object = blob_of(text);

    return add_loose(history, id, object, disk, error);
}

gboolean cordon_history_add_stand_in(const CordonHistory *history, GString *packed_refs,
                                     CordonDisk *disk, GError **error)
{
    g_autoptr(GString) object = blob_of(CORDON_STAND_IN "\n");
    g_autofree char *id =
        g_compute_checksum_for_data(history->sha256 ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1,
                                    (const guchar *)object->str, object->len);
    GHashTableIter iter;
    char *withheld;

    g_hash_table_iter_init(&iter, history->withheld);
    while (g_hash_table_iter_next(&iter, (gpointer *)&withheld, NULL)) {
        if (!g_str_equal(withheld, id))
            g_string_append_printf(packed_refs, "%s refs/replace/%s\n", id, withheld);
    }
    return g_hash_table_size(history->withheld) == 0 || add_loose(history, id, object, disk, error);
}

static gboolean add_packs(const CordonHistory *history, const char *folder, CordonDisk *disk,
                          GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    const char *file;

    while (dir != NULL && (file = g_dir_read_name(dir)) != NULL) {
        g_autofree char *path = g_build_filename(folder, file, NULL);
        g_autofree char *name = g_strconcat("objects/pack/", file, NULL);
        g_autofree char *promisor = g_strdup_printf("%.*s.promisor", (int)strcspn(name, "."), name);
        cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);

        if (!cordon_disk_add_file(disk, history->folder, name, fd, error) ||
            (history->partial && !cordon_disk_add_text(disk, history->folder, promisor, "", error)))
            return FALSE;
    }
    return dir != NULL;
}

static gboolean write_pack(const CordonHistory *history, FILE *list, const char *base,
                           GError **error)
{
    CordonGit git = cordon_packing_git(history->shadow);

    git.fds = (const int[]){ fileno(list) };
    git.n_fds = 1;

    g_autoptr(GBytes) names =
        cordon_git_run(&git,
                       CORDON_STRV("pack-objects", "-q", "--window=0", "--compression=1",
                                   "--delta-base-offset", base),
                       error);
    return names != NULL;
}

static gboolean pack_objects(const CordonHistory *history, FILE *list, CordonDisk *disk,
                             GError **error)
{
    g_autofree char *folder = g_build_filename(history->shadow->git_dir, "packed", NULL);
    g_autofree char *base = g_build_filename(folder, "pack", NULL);

    if (fflush(list) != 0 || ferror(list))
        return cordon_fail_errno(error, "cannot write in %s", history->shadow->git_dir);
    if (ftell(list) == 0)
        return TRUE;
    rewind(list);
    return cordon_make_dir(folder, error) && write_pack(history, list, base, error) &&
           add_packs(history, folder, disk, error) && cordon_remove_tree(folder, error);
}

/* Adds the object @id, or lists it in @to_pack. */
static gboolean add_object(const CordonHistory *history, int source, const char *id, FILE *to_pack,
                           CordonDisk *disk, GError **error)
{
    if (g_hash_table_contains(history->withheld, id))
        return add_filler(history, id, disk, error);
    g_autofree char *name = loose_name(id);
    cordon_autofd int fd = cordon_open_beneath(source, name, O_RDONLY | O_NONBLOCK, 0);

    if (fd >= 0)
        return cordon_disk_add_file(disk, history->folder, name, fd, error);
    fprintf(to_pack, "%s\n", id);
    return TRUE;
}

gboolean cordon_history_add_objects(const CordonHistory *history, const json_t *notes,
                                    CordonDisk *disk, GError **error)
{
    cordon_autofd int source = open(history->source->common_dir, CORDON_O_PATH | O_CLOEXEC);
    g_autoptr(FILE) list = list_objects(history, notes, notes ? history->staged->str : "", error);
    g_autoptr(FILE) rest = list ? cordon_history_scratch_file(history, "to-pack", error) : NULL;
    g_autofree char *line = NULL;
    gsize room = 0;

    if (rest == NULL)
        return FALSE;
    while (getline(&line, &room, list) > 2) {
        line[strcspn(line, " \n")] = '\0';
        if (!add_object(history, source, line, rest, disk, error))
            return FALSE;
    }
    return pack_objects(history, rest, disk, error);
}
