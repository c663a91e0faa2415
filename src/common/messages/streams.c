#include "messages/streams.h"

#include "base/credential.h"
#include "base/dirs.h"
#include "base/path.h"
#include "wire/service.h"

#include <string.h>
#include <sys/stat.h>

gboolean cordon_parcel_size_check(guint64 size, guint64 limit, GError **error)
{
    gsize header = strlen(CORDON_PARCEL_HEADER);

    return (size > header && size - header <= limit) || cordon_intake_misbehaved(error);
}

static gboolean is_word(const json_t *string)
{
    const char *text = json_string_value(string);
    gsize length = json_string_length(string);

    for (gsize i = 0; i < length; i++) {
        if (!g_ascii_isgraph(text[i]))
            return FALSE;
    }
    return length > 0;
}

static gboolean are_tokens(const json_t *tokens)
{
    const json_t *token;
    gsize i, total = 0;

    json_array_foreach (tokens, i, token) {
        if (!is_word(token))
            return FALSE;
        total += json_string_length(token);
    }
    return json_is_array(tokens) && total <= CORDON_TOKENS_SIZE_MAX;
}

const json_t *cordon_sessions_read(const json_t *result)
{
    const json_t *sessions = json_object_get(result, "sessions"), *session;
    gsize i;

    json_array_foreach (sessions, i, session) {
        const char *title = cordon_json_string(session, "title"),
                   *id = cordon_json_string(session, "id");

        if (i == CORDON_SESSIONS_MAX || title == NULL || strlen(title) > CORDON_TITLE_MAX ||
            id == NULL || (*id != '\0' && !g_uuid_string_is_valid(id)))
            return NULL;
    }
    return json_is_array(sessions) ? sessions : NULL;
}

json_t *cordon_login_result_read(const json_t *result, gint64 *expiry, GError **error)
{
    json_t *tokens = json_object_get(result, "tokens");
    guint64 seconds;

    if (!cordon_intake_number_read(result, "expiry", G_MAXINT64, &seconds, error))
        return NULL;
    *expiry = (gint64)seconds;
    if (are_tokens(tokens))
        return tokens;
    cordon_intake_misbehaved(error);
    return NULL;
}

GArray *cordon_login_fingerprints_read(GBytes *file, GError **error)
{
    g_autoptr(GArray) prints = g_array_new(FALSE, FALSE, sizeof(CordonFingerprint));
    gsize size = g_bytes_get_size(file), count = size / sizeof(CordonFingerprint);
    gboolean sound = size % sizeof(CordonFingerprint) == 0 && count <= CORDON_FINGERPRINTS_MAX;

    if (sound)
        g_array_append_vals(prints, g_bytes_get_data(file, NULL), (guint)count);
    for (guint i = 0; sound && i < prints->len; i++) {
        guint64 length = g_array_index(prints, CordonFingerprint, i).size;

        /* In a URL a byte can take three. */
        sound = length >= CORDON_TOKEN_MIN && length <= (guint64)CORDON_TOKENS_SIZE_MAX * 3;
    }
    if (sound)
        return g_steal_pointer(&prints);
    cordon_intake_misbehaved(error);
    return NULL;
}

gboolean cordon_written_read(GBytes *file, guint count, CordonWritten *written, GError **error)
{
    gsize size;
    const guint8 *bytes = g_bytes_get_data(file, &size);

    if (size != count * sizeof *written)
        return cordon_intake_misbehaved(error);
    for (guint i = 0; i < count; i++) {
        CordonWritten *one = &written[i];

        memcpy(one, bytes + i * sizeof *one, sizeof *one);
        if ((one->type != 0 && one->type != S_IFREG && one->type != S_IFDIR) ||
            one->beneath > CORDON_STREAM_RECORDS_MAX)
            return cordon_intake_misbehaved(error);
    }
    return TRUE;
}

const char *const cordon_follow_names[CORDON_FOLLOWS] = {
    [CORDON_FOLLOW_SAME] = "same",
    [CORDON_FOLLOW_MOVED] = "moved",
    [CORDON_FOLLOW_DIVERGED] = "diverged",
    [CORDON_FOLLOW_BUSY] = "busy",
};

gboolean cordon_followed_read(GBytes *file, guint count, CordonFollow *followed, GError **error)
{
    gsize size;
    const guint8 *bytes = g_bytes_get_data(file, &size);

    if (size != count)
        return cordon_intake_misbehaved(error);
    for (guint i = 0; i < count; i++) {
        if (bytes[i] >= CORDON_FOLLOWS)
            return cordon_intake_misbehaved(error);
        followed[i] = bytes[i];
    }
    return TRUE;
}

static gboolean version_read(const json_t *json, guint64 limit, CordonVersion *version,
                             GError **error)
{
    const json_t *too_large = json_object_get(json, "too_large");
    guint64 mode;

    if (!cordon_intake_number_read(json, "mode", G_MAXUINT16, &mode, error))
        return FALSE;
    version->mode = (guint32)mode;
    version->too_large = json_is_true(too_large);
    if (!json_is_boolean(too_large) ||
        (mode != 0 && (version->too_large || (mode != S_IFLNK && !S_ISREG(mode)))))
        return cordon_intake_misbehaved(error);
    if (!S_ISREG(mode))
        limit = mode == S_IFLNK ? CORDON_PATH_MAX : 0;
    return cordon_intake_number_read(json, "size", limit, &version->size, error);
}

gboolean cordon_versions_read(const json_t *result, const guint64 *limits, guint count,
                              CordonVersion *versions, GError **error)
{
    const json_t *list = json_object_get(result, "versions");

    if (json_array_size(list) != count)
        return cordon_intake_misbehaved(error);
    for (guint i = 0; i < count; i++) {
        if (!version_read(json_array_get(list, i), limits[i], &versions[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_copied(CordonChanges *changes, const CordonChange *written, const char *target,
                           GError **error)
{
    guint32 mode = written->mode[CORDON_NEW];

    if (!cordon_path_is_within(written->path, target) || written->mode[CORDON_OLD] != 0 ||
        (!S_ISREG(mode) && !S_ISLNK(mode)))
        return cordon_intake_misbehaved(error);

    CordonChange *change = cordon_changes_add(changes, written->path);
    change->number = written->number;
    change->mode[CORDON_NEW] = mode;
    change->size[CORDON_NEW] = written->size[CORDON_NEW];
    change->place[CORDON_NEW] = written->place[CORDON_NEW];
    change->is_output = TRUE;
    return TRUE;
}

CordonChanges *cordon_copy_result_read(const json_t *result, const CordonChanges *written,
                                       const char *target, CordonLeftBehind *left_behind,
                                       GError **error)
{
    g_autoptr(CordonChanges) changes =
        cordon_changes_alloc(written->name, written->folder, written->project);
    guint64 in_git, too_deep;

    if (!cordon_intake_number_read(result, "in_git", CORDON_STREAM_RECORDS_MAX, &in_git, error) ||
        !cordon_intake_number_read(result, "too_deep", CORDON_STREAM_RECORDS_MAX, &too_deep, error))
        return NULL;
    *left_behind = (CordonLeftBehind){ (guint)in_git, (guint)too_deep };
    for (guint i = 0; i < written->files->len; i++) {
        if (!add_copied(changes, written->files->pdata[i], target, error))
            return NULL;
    }
    return g_steal_pointer(&changes);
}
