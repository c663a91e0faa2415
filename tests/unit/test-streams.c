/* Parcels, and the checks on what cordon-intake hands back from a guest's streams. */
#include "base/error.h"
#include "base/file.h"
#include "intake/parcel.h"
#include "messages/streams.h"
#include "os/os.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *text; /* JSON, with ' for " */
    gboolean sound;
} Case;

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *json = json_loads(quoted, JSON_ALLOW_NUL, NULL);

    g_test_message("%.100s", text);
    g_assert_nonnull(json);
    return json;
}

/* Clears @error. */
static void assert_verdict(gboolean accepted, GError **error, gboolean sound)
{
    g_assert_cmpint(accepted, ==, sound);
    g_assert_cmpint(g_error_matches(*error, CORDON_ERROR, CORDON_ERROR_PROTOCOL), ==, !sound);
    g_clear_error(error);
}

static void test_tokens_are_few_and_visible(void)
{
    g_autofree char *word = g_strnfill(CORDON_TOKENS_SIZE_MAX, 'a');
    g_autofree char *most = g_strdup_printf("{'expiry': 0, 'tokens': ['%s']}", word);
    g_autofree char *more = g_strdup_printf("{'expiry': 0, 'tokens': ['%s', 'a']}", word);
    const Case cases[] = {
        { "{'expiry': 5, 'tokens': ['a', 'sk-1/+~']}", TRUE },
        { "{'expiry': 0, 'tokens': []}", TRUE },
        { most, TRUE },
        { more },
        { "{'expiry': 0}" },
        { "{'expiry': -1, 'tokens': []}" },
        { "{'expiry': 0, 'tokens': 'a'}" },
        { "{'expiry': 0, 'tokens': [1]}" },
        { "{'expiry': 0, 'tokens': ['']}" },
        { "{'expiry': 0, 'tokens': ['a\\r\\nb']}" },
        { "{'expiry': 0, 'tokens': ['a\\u0000b']}" },
    };
    GError *error = NULL;
    gint64 expiry;

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) result = parse(cases[i].text);

        assert_verdict(cordon_login_result_read(result, &expiry, &error) != NULL, &error,
                       cases[i].sound);
    }
}

static void test_fingerprints_are_whole_and_of_a_tokens_length(void)
{
    static const struct {
        CordonFingerprint sent;
        gsize size;
        gboolean sound;
    } cases[] = {
        { { 1, 8 }, 16, TRUE }, { { 1, 8 }, 0, TRUE },      { { 1, 8 }, 15 },
        { { 1, 0 }, 16 },       { { 1, G_MAXUINT64 }, 16 },
    };
    GError *error = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) file = g_bytes_new_static(&cases[i].sent, cases[i].size);
        g_autoptr(GArray) prints = cordon_login_fingerprints_read(file, &error);

        assert_verdict(prints != NULL, &error, cases[i].sound);
    }
}

static void test_versions_keep_to_their_limits(void)
{
    static const Case cases[] = {
        { "{'mode': 33188, 'size': 10, 'too_large': false}", TRUE },
        { "{'mode': 40960, 'size': 4095, 'too_large': false}", TRUE },
        { "{'mode': 0, 'size': 0, 'too_large': true}", TRUE },
        { "{'mode': 33188, 'size': 11, 'too_large': false}" },
        { "{'mode': 33188, 'size': -1, 'too_large': false}" },
        { "{'mode': 33188, 'size': 1, 'too_large': true}" },
        { "{'mode': 40960, 'size': 4096, 'too_large': false}" },
        { "{'mode': 16384, 'size': 0, 'too_large': false}" },
        { "{'mode': 0, 'size': 1, 'too_large': false}" },
        { "{'mode': 0, 'size': 0}" },
        { "" },
    };
    GError *error = NULL;
    CordonVersion version;

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("{'versions': [%s]}", cases[i].text);
        g_autoptr(json_t) result = parse(text);

        assert_verdict(cordon_versions_read(result, (guint64[]){ 10 }, 1, &version, &error), &error,
                       cases[i].sound);
    }
}

static void test_written_has_one_record_for_each_path(void)
{
    static const struct {
        CordonWritten sent[2];
        guint count;
        gboolean sound;
    } cases[] = {
        { { { S_IFREG, 0 }, { 0, 7 } }, 2, TRUE },
        { { { 0 } }, 1 },
        { { { 0 } }, 3 },
        { { { S_IFDIR, 0 }, { S_IFLNK, 0 } }, 2 },
        { { { 0, CORDON_STREAM_RECORDS_MAX + 1 } }, 2 },
    };
    GError *error = NULL;
    CordonWritten written[3];

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) file = g_bytes_new_static(cases[i].sent, sizeof cases[i].sent);

        assert_verdict(cordon_written_read(file, cases[i].count, written, &error), &error,
                       cases[i].sound);
    }
}

static void test_a_copy_only_adds_files_beneath_its_target(void)
{
    static const struct {
        const char *path;
        guint32 old, new;
        gboolean sound;
    } cases[] = {
        { "out", 0, CORDON_MODE_LINK, TRUE }, { "out/a", 0, CORDON_MODE_FILE, TRUE },
        { "outer", 0, CORDON_MODE_FILE },     { "out/a", CORDON_MODE_FILE, CORDON_MODE_FILE },
        { "out/a", 0, CORDON_MODE_FOLDER },   { "out/a", 0, 0 },
    };
    g_autoptr(json_t) result = parse("{'in_git': 1, 'too_deep': 2}");
    GError *error = NULL;
    CordonLeftBehind left;

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(CordonChanges) written = cordon_changes_alloc("work", "/set", "/project");
        CordonChange *change = cordon_changes_add(written, cases[i].path);

        change->mode[CORDON_OLD] = cases[i].old;
        change->mode[CORDON_NEW] = cases[i].new;

        g_autoptr(CordonChanges) changes =
            cordon_copy_result_read(result, written, "out", &left, &error);
        assert_verdict(changes != NULL, &error, cases[i].sound);
    }
}

static gboolean pass_over(const CordonWireRecord *record, int parcel, gpointer data G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    return cordon_record_copy_bytes(record, parcel, -1);
}

static void test_a_stored_parcel_holds_only_whole_plain_files(void)
{
    static const struct {
        CordonWireRecord record;
        const char *bytes;
        gboolean sound;
    } cases[] = {
        { { CORDON_WIRE_FILE, .size = 2, .path = "a/b" }, "hi", TRUE },
        { { CORDON_WIRE_FILE, .size = 3, .path = "a/b" }, "hi" },
        { { CORDON_WIRE_FILE, .size = 1, .path = "a/b" }, "hi" },
        { { CORDON_WIRE_FILE, .size = 5, .path = "a/b" }, "large" },
        { { CORDON_WIRE_FILE, .path = "../b" }, "" },
        { { CORDON_WIRE_LINK, .path = "a", .target = "/" }, "" },
        { { CORDON_WIRE_REMOVE, .path = "a" }, "" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        cordon_autofd int parcel = cordon_os_memory_file();

        g_assert_true(cordon_parcel_write_header(parcel) &&
                      cordon_wire_record_send(parcel, &cases[i].record) &&
                      cordon_write_all(parcel, cases[i].bytes, strlen(cases[i].bytes)));
        lseek(parcel, 0, SEEK_SET);
        g_assert_cmpint(cordon_parcel_read(parcel, "it", 4, pass_over, NULL, NULL), ==,
                        cases[i].sound);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/results/login", test_tokens_are_few_and_visible);
    g_test_add_func("/results/fingerprints", test_fingerprints_are_whole_and_of_a_tokens_length);
    g_test_add_func("/results/versions", test_versions_keep_to_their_limits);
    g_test_add_func("/results/written", test_written_has_one_record_for_each_path);
    g_test_add_func("/results/copy", test_a_copy_only_adds_files_beneath_its_target);
    g_test_add_func("/parcel/read", test_a_stored_parcel_holds_only_whole_plain_files);
    return g_test_run();
}
