/*
 * The input is what a subverted cordon-intake hands back from a job on a stream: a file, a result,
 * and for a copy the manifest too. Whatever a check accepts must be as its header promises.
 */
#include "base/credential.h"
#include "base/dirs.h"
#include "base/path.h"
#include "messages/set.h"
#include "messages/streams.h"
#include "wire/service.h"

#include <string.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

static void as_written(const guint8 *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    CordonWritten written[3];

    if (!cordon_written_read(file, G_N_ELEMENTS(written), written, NULL))
        return;
    g_assert_cmpuint(size, ==, sizeof written);
    for (gsize i = 0; i < G_N_ELEMENTS(written); i++) {
        g_assert_true(written[i].type == 0 || written[i].type == S_IFREG ||
                      written[i].type == S_IFDIR);
        g_assert_cmpuint(written[i].beneath, <=, CORDON_STREAM_RECORDS_MAX);
    }
}

static void as_followed(const guint8 *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    CordonFollow followed[3];

    if (!cordon_followed_read(file, G_N_ELEMENTS(followed), followed, NULL))
        return;
    g_assert_cmpuint(size, ==, G_N_ELEMENTS(followed));
    for (gsize i = 0; i < G_N_ELEMENTS(followed); i++)
        g_assert_cmpuint(followed[i], <, CORDON_FOLLOWS);
}

static void as_fingerprints(const guint8 *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    g_autoptr(GArray) prints = cordon_login_fingerprints_read(file, NULL);

    if (prints == NULL)
        return;
    g_assert_cmpuint(prints->len * sizeof(CordonFingerprint), ==, size);
    for (guint i = 0; i < prints->len; i++) {
        guint64 length = g_array_index(prints, CordonFingerprint, i).size;

        g_assert_true(length >= CORDON_TOKEN_MIN && length <= (guint64)CORDON_TOKENS_SIZE_MAX * 3);
    }
}

static void as_sessions(const json_t *result)
{
    const json_t *sessions = cordon_sessions_read(result), *session;
    gsize i;

    g_assert_cmpuint(json_array_size(sessions), <=, CORDON_SESSIONS_MAX);
    json_array_foreach (sessions, i, session) {
        g_assert_cmpuint(strlen(json_string_value(json_object_get(session, "title"))), <=,
                         CORDON_TITLE_MAX);
        g_assert_true(g_regex_match_simple("^([[:xdigit:]-]{36})?\\z",
                                           json_string_value(json_object_get(session, "id")),
                                           G_REGEX_RAW, 0));
    }
}

static void as_login(const json_t *result)
{
    gint64 expiry;
    const json_t *tokens = cordon_login_result_read(result, &expiry, NULL), *token;
    gsize i, total = 0;

    if (tokens == NULL)
        return;
    json_array_foreach (tokens, i, token) {
        const char *text = json_string_value(token);

        g_assert_true(g_regex_match_simple("^[!-~]+\\z", text, G_REGEX_RAW, 0));
        g_assert_cmpuint(strlen(text), ==, json_string_length(token));
        total += strlen(text);
    }
    g_assert_cmpuint(total, <=, CORDON_TOKENS_SIZE_MAX);
    g_assert_cmpint(expiry, >=, 0);
}

static void as_versions(const json_t *result)
{
    static const guint64 limits[] = { 0, 100, 1 << 20 };
    CordonVersion versions[G_N_ELEMENTS(limits)];

    if (!cordon_versions_read(result, limits, G_N_ELEMENTS(limits), versions, NULL))
        return;
    for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
        const CordonVersion *version = &versions[i];

        if (S_ISREG(version->mode))
            g_assert_true(version->size <= limits[i] && !version->too_large);
        else if (S_ISLNK(version->mode))
            g_assert_true(version->size <= CORDON_PATH_MAX && !version->too_large);
        else
            g_assert_true(version->mode == 0 && version->size == 0);
    }
}

static void as_copy(const json_t *both)
{
    g_autoptr(CordonChanges) written = cordon_set_read(both, "/set", "work", "/project", NULL);
    CordonLeftBehind left;
    g_autoptr(CordonChanges) changes =
        written != NULL ? cordon_copy_result_read(both, written, "out", &left, NULL) : NULL;

    if (changes == NULL)
        return;
    g_assert_cmpuint(MAX(left.in_git, left.too_deep), <=, CORDON_STREAM_RECORDS_MAX);
    g_assert_cmpstr(changes->project, ==, "/project");
    g_assert_false(cordon_changes_has_tips(changes));
    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        g_assert_true(cordon_change_path_check(change->path, NULL));
        g_assert_true(cordon_path_is_within(change->path, "out"));
        g_assert_true(S_ISREG(change->mode[CORDON_NEW]) || S_ISLNK(change->mode[CORDON_NEW]));
        g_assert_true(change->mode[CORDON_OLD] == 0 && change->number < changes->files->len);
    }
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(json_t) json = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);

    as_written(data, size);
    as_followed(data, size);
    as_fingerprints(data, size);
    as_login(json);
    as_sessions(json);
    as_versions(json);
    as_copy(json);
    return 0;
}
