#include "client/guest-side.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/path.h"
#include "changes/patterns.h"
#include "client/transfer.h"
#include "messages/streams.h"
#include "os/os.h"

#include <sys/stat.h>
#include <unistd.h>

struct CordonGuestWrites {
    GHashTable *places; /* path -> its index in @written */
    CordonWritten *written;
};

/* Runs @job with a new @file to fill, which is left at its start. */
static json_t *fetch(const CordonSession *session, guint service, const CordonTreeRequest *request,
                     CordonJob *job, int *file, GError **error)
{
    if ((*file = cordon_os_memory_file()) < 0) {
        cordon_fail_errno(error, "cannot hold the guest's answer");
        return NULL;
    }

    json_t *result = cordon_transfer_run(session, service, request, job, *file, error);
    lseek(*file, 0, SEEK_SET);
    return result;
}

/* Returns: @paths and the folders above them, each once, in the order that @places is given. */
static json_t *number_paths(const GPtrArray *paths, GHashTable *places)
{
    json_t *list = json_array();

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *path = g_strdup(paths->pdata[i]);

        while (*path != '\0' && !g_hash_table_contains(places, path)) {
            g_hash_table_insert(places, g_strdup(path), GSIZE_TO_POINTER(json_array_size(list)));
            json_array_append_new(list, cordon_json_from_bytes(path));
            cordon_change_path_ascend(path);
        }
    }
    return list;
}

static gboolean read_written(int file, CordonGuestWrites *writes, GError **error)
{
    guint count = g_hash_table_size(writes->places);
    g_autoptr(GBytes) bytes = cordon_read_all(file, count * sizeof(CordonWritten));

    writes->written = g_new(CordonWritten, count);
    return bytes != NULL ? cordon_written_read(bytes, count, writes->written, error)
                         : cordon_intake_misbehaved(error);
}

CordonGuestWrites *cordon_guest_writes_fetch(const CordonSession *session, const GPtrArray *paths,
                                             GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);

    if (patterns == NULL)
        return NULL;

    g_autoptr(CordonGuestWrites) writes = g_new0(CordonGuestWrites, 1);
    writes->places = cordon_change_path_table(NULL);

    const CordonTreeRequest request = { .skip = cordon_patterns_left_behind(patterns) };
    g_autoptr(CordonJob) job =
        cordon_job_new("written", json_pack("{so}", "paths", number_paths(paths, writes->places)));
    cordon_autofd int file = -1;
    g_autoptr(json_t) result = fetch(session, CORDON_SERVICE_COLLECT, &request, job, &file, error);

    return result != NULL && read_written(file, writes, error) ? g_steal_pointer(&writes) : NULL;
}

void cordon_guest_writes_free(CordonGuestWrites *writes)
{
    g_hash_table_unref(writes->places);
    g_free(writes->written);
    g_free(writes);
}

static CordonWritten *written_at(const CordonGuestWrites *writes, const char *path)
{
    gpointer place;

    if (!g_hash_table_lookup_extended(writes->places, path, NULL, &place))
        g_assert_not_reached();
    return &writes->written[GPOINTER_TO_SIZE(place)];
}

/* Shortens @path to the folder above it. Returns: NULL at the top. */
static CordonWritten *next_above(const CordonGuestWrites *writes, char *path)
{
    cordon_change_path_ascend(path);
    return *path != '\0' ? written_at(writes, path) : NULL;
}

gboolean cordon_guest_wrote_above(const CordonGuestWrites *writes, const char *path)
{
    g_autofree char *above = g_strdup(path);

    for (const CordonWritten *written; (written = next_above(writes, above)) != NULL;) {
        if (written->type == S_IFREG)
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_guest_wrote_within(const CordonGuestWrites *writes, const char *path)
{
    const CordonWritten *written = written_at(writes, path);

    return written->type != 0 || written->beneath > 0;
}

void cordon_guest_writes_forget(CordonGuestWrites *writes, const char *path)
{
    g_autofree char *above = g_strdup(path);
    CordonWritten *written = written_at(writes, path);

    if (written->type == 0)
        return;
    written->type = 0;
    while ((written = next_above(writes, above)) != NULL)
        written->beneath -= written->beneath > 0;
}

static gboolean read_version(int file, const CordonVersion *said, CordonGuestVersion *version,
                             GError **error)
{
    version->too_large = said->too_large;
    if (said->mode == 0)
        return TRUE;

    char *bytes = g_malloc(said->size + 1);
    version->content = (CordonContent){ said->mode, g_bytes_new_take(bytes, said->size) };
    return cordon_read_full(file, bytes, said->size) == (gssize)said->size ||
           cordon_intake_misbehaved(error);
}

static CordonJob *versions_job(const char *const *paths, const guint64 *limits)
{
    json_t *list = json_array();

    for (gsize i = 0; paths[i] != NULL; i++)
        json_array_append_new(list, json_integer((json_int_t)limits[i]));
    return cordon_job_new(
        "versions", json_pack("{so so}", "paths", cordon_json_from_strv(paths), "limits", list));
}

gboolean cordon_guest_versions_fetch(const CordonSession *session, const GPtrArray *versions,
                                     guint32 flags, GError **error)
{
    g_autofree const char **paths = g_new0(const char *, versions->len + 1);
    g_autofree guint64 *limits = g_new(guint64, versions->len);
    g_autofree CordonVersion *said = g_new(CordonVersion, versions->len);

    for (guint i = 0; i < versions->len; i++) {
        const CordonGuestVersion *version = versions->pdata[i];

        paths[i] = version->path;
        limits[i] = version->limit;
    }

    g_autoptr(CordonJob) job = versions_job(paths, limits);
    cordon_autofd int file = -1;
    g_autoptr(json_t) result =
        fetch(session, CORDON_SERVICE_GET, &(CordonTreeRequest){ .flags = flags, .paths = paths },
              job, &file, error);
    gboolean ok =
        result != NULL && cordon_versions_read(result, limits, versions->len, said, error);

    for (guint i = 0; ok && i < versions->len; i++)
        ok = read_version(file, &said[i], versions->pdata[i], error);
    return ok;
}
