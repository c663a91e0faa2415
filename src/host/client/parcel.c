#include "client/parcel.h"

#include "base/error.h"
#include "base/file.h"
#include "base/wildcard.h"
#include "client/session-private.h"
#include "client/transfer.h"
#include "messages/streams.h"
#include "wire/boot.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_SECONDS 120

/* Asks for the part of each glob before the first name with a wildcard in it. */
static int request(const CordonSession *session, const char *const *globs, GError **error)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    for (; *globs != NULL; globs++) {
        const char *glob = *globs + strspn(*globs, CORDON_PARCEL_EXTRA);
        gsize fixed = strcspn(glob, CORDON_WILDCARD_SPECIALS);
        g_autofree char *prefix = g_strndup(glob, fixed);
        g_autofree char *root = glob[fixed] == '\0' ? g_strdup(prefix) : g_path_get_dirname(prefix);

        if (!g_ptr_array_find_with_equal_func(roots, root, g_str_equal, NULL))
            g_ptr_array_add(roots, g_steal_pointer(&root));
    }
    return cordon_transfer_open(session, CORDON_SERVICE_GET,
                                &(CordonTreeRequest){ .base = CORDON_GUEST_HOME,
                                                      .paths = (const char *const *)roots->pdata },
                                error);
}

static gboolean fill(int stream, const char *const *globs, guint64 limit, int parcel,
                     GError **error)
{
    g_autoptr(CordonJob) job =
        cordon_job_new("parcel-save", json_pack("{so sI}", "globs", cordon_json_from_strv(globs),
                                                "limit", (json_int_t)limit));
    struct stat info;

    cordon_stream_set_patience(stream, PATIENCE_SECONDS);
    cordon_job_pass(job, stream);
    cordon_job_pass(job, parcel);

    g_autoptr(json_t) result = cordon_job_run(job, error);
    if (result == NULL)
        return FALSE;
    if (fstat(parcel, &info) < 0)
        return cordon_fail_errno(error, "cannot copy it");
    return cordon_parcel_size_check((guint64)info.st_size, limit, error);
}

gboolean cordon_parcel_save(const CordonSession *session, const char *const *globs, guint64 limit,
                            const char *path, GError **error)
{
    cordon_autofd int stream = request(session, globs, error);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(folder, ".parcel-XXXXXX", NULL);

    if (stream < 0)
        return FALSE;

    cordon_autofd int parcel = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (parcel < 0)
        return cordon_fail_errno(error, "cannot create %s", path);
    if (fill(stream, globs, limit, parcel, error) && cordon_sync_tree(draft, error) &&
        cordon_move(draft, path, error))
        return TRUE;
    unlink(draft);
    return FALSE;
}

gboolean cordon_parcel_send(const CordonSession *session, int parcel, const char *name,
                            GError **error)
{
    g_autoptr(CordonJob) job =
        cordon_job_new("parcel-restore", json_pack("{so}", "name", cordon_json_from_bytes(name)));
    g_autoptr(json_t) result =
        cordon_transfer_run(session, CORDON_SERVICE_PUT,
                            &(CordonTreeRequest){ .base = CORDON_GUEST_HOME }, job, parcel, error);

    return result != NULL;
}

gboolean cordon_parcel_restore(const CordonSession *session, const char *path, GError **error)
{
    cordon_autofd int parcel = open(path, O_RDONLY | O_CLOEXEC);

    return parcel >= 0 ? cordon_parcel_send(session, parcel, path, error)
                       : cordon_fail_errno(error, "cannot read %s", path);
}
