/* The host names the paths and gets its answers in that order, so it sees no name of the guest's.
 */
#include "intake/sync.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "changes/worktree.h"
#include "intake/records.h"
#include "messages/streams.h"

#include <string.h>
#include <sys/stat.h>

#define COMPLAINT_MAX 400

/* Returns: a table from each of @paths to the element of @array in the same place. */
static GHashTable *index_by_path(char **paths, gpointer array, gsize element_size)
{
    GHashTable *table = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (gsize i = 0; paths[i] != NULL; i++)
        g_hash_table_insert(table, paths[i], (char *)array + i * element_size);
    return table;
}

static gboolean count_written(const CordonWireRecord *record, int stream G_GNUC_UNUSED,
                              gpointer table, GError **error G_GNUC_UNUSED)
{
    g_autofree char *path = g_strdup(record->path);
    CordonWritten *written;

    if (record->kind == CORDON_WIRE_REMOVE || record->kind == CORDON_WIRE_COMMITS)
        return TRUE;
    for (char *slash = path; (slash = strchr(slash, '/')) != NULL; *slash++ = '/') {
        *slash = '\0';
        if ((written = g_hash_table_lookup(table, path)) == NULL)
            return TRUE;
        written->beneath++;
    }
    if ((written = g_hash_table_lookup(table, path)) != NULL)
        written->type = record->kind == CORDON_WIRE_SKIPPED || record->kind == CORDON_WIRE_FOLDER
                            ? S_IFDIR
                            : S_IFREG;
    return TRUE;
}

gboolean cordon_task_written(CordonTask *task, GError **error)
{
    g_auto(GStrv) paths = cordon_json_to_strv(json_object_get(task->arguments, "paths"));
    guint count = g_strv_length(paths);
    g_autofree CordonWritten *written = g_new0(CordonWritten, count);
    g_autoptr(GHashTable) table = index_by_path(paths, written, sizeof *written);

    return cordon_records_read(cordon_task_fd(0), count_written, table, error) &&
           (cordon_write_all(cordon_task_fd(1), written, count * sizeof *written) ||
            cordon_fail_errno(error, "cannot hold the list of the guest's files"));
}

typedef struct {
    guint64 limit;
    gboolean too_large;
    CordonContent content;
} Version;

static gboolean read_file(const CordonWireRecord *record, int stream, CordonContent *content)
{
    char *bytes = g_malloc(record->size + 1);

    *content = (CordonContent){ S_IFREG | record->mode, g_bytes_new_take(bytes, record->size) };
    return cordon_wire_read(stream, bytes, record->size);
}

/* A path comes twice if a folder above it was asked for too. */
static gboolean take_version(const CordonWireRecord *record, int stream, gpointer table,
                             GError **error)
{
    Version *version =
        record->kind != CORDON_WIRE_FOLDER ? g_hash_table_lookup(table, record->path) : NULL;
    gboolean read;

    if (version != NULL) {
        cordon_content_clear(&version->content);
        version->too_large = record->kind == CORDON_WIRE_FILE && record->size > version->limit;
    }
    if (version == NULL || version->too_large) {
        read = cordon_record_copy_bytes(record, stream, -1);
    } else if (record->kind == CORDON_WIRE_FILE) {
        read = read_file(record, stream, &version->content);
    } else {
        version->content =
            (CordonContent){ S_IFLNK, g_bytes_new(record->target, strlen(record->target)) };
        read = TRUE;
    }
    return read || cordon_fail_errno(error, "cannot read a file from the guest");
}

static gboolean hand_back(const Version *version, json_t *list, GError **error)
{
    GBytes *bytes = version->content.bytes;
    gsize size = 0;
    const void *data = bytes != NULL ? g_bytes_get_data(bytes, &size) : NULL;

    json_array_append_new(list, json_pack("{si sI sb}", "mode", version->content.mode, "size",
                                          (json_int_t)size, "too_large", version->too_large));
    return cordon_write_all(cordon_task_fd(1), data, size) ||
           cordon_fail_errno(error, "cannot store a file from the guest");
}

gboolean cordon_task_versions(CordonTask *task, GError **error)
{
    g_auto(GStrv) paths = cordon_json_to_strv(json_object_get(task->arguments, "paths"));
    const json_t *limits = json_object_get(task->arguments, "limits");
    guint count = g_strv_length(paths);
    g_autofree Version *versions = g_new0(Version, count);
    g_autoptr(GHashTable) table = index_by_path(paths, versions, sizeof *versions);
    json_t *list = json_array();

    json_object_set_new(task->result, "versions", list);
    for (guint i = 0; i < count; i++)
        versions[i].limit = (guint64)json_integer_value(json_array_get(limits, i));

    gboolean ok = cordon_records_read_asked(cordon_task_fd(0), (const char *const *)paths,
                                            take_version, table, error);
    for (guint i = 0; i < count; i++) {
        ok = ok && hand_back(&versions[i], list, error);
        cordon_content_clear(&versions[i].content);
    }
    return ok;
}

static gboolean complain(const CordonTask *task, GError **error)
{
    g_autoptr(GBytes) said = cordon_read_all(cordon_task_fd(1), G_MAXINT);
    g_autofree char *text =
        g_strndup(said != NULL ? g_bytes_get_data(said, NULL) : "", COMPLAINT_MAX);
    g_autofree char *words = cordon_text_escape(g_strdelimit(g_strstrip(text), "\n", ' '));

    return cordon_fail(error, "the guest's git did not take your commits (status %d)%s%s",
                       (int)cordon_json_int(task->arguments, "status"), *words ? ": " : "", words);
}

gboolean cordon_task_followed(CordonTask *task, GError **error)
{
    g_autoptr(GBytes) said = cordon_read_all(cordon_task_fd(0), G_MAXINT);
    g_auto(GStrv) lines = g_strsplit(said != NULL ? g_bytes_get_data(said, NULL) : "", "\n", -1);
    g_autoptr(GByteArray) followed = g_byte_array_new();

    for (char **line = lines; *line != NULL; line++) {
        for (guint follow = 0; follow < CORDON_FOLLOWS; follow++) {
            if (g_str_equal(*line, cordon_follow_names[follow]))
                g_byte_array_append(followed, &(guint8){ (guint8)follow }, 1);
        }
    }
    if (cordon_json_int(task->arguments, "status") != 0 ||
        followed->len != cordon_json_int(task->arguments, "count"))
        return complain(task, error);
    return cordon_write_all(cordon_task_fd(2), followed->data, followed->len) ||
           cordon_fail_errno(error, "cannot hold the answer of the guest's git");
}
