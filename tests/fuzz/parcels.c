/*
 * The input is a guest's answer to GET, and then a stored parcel. What is packed must read back
 * with only the files asked for, and what is stripped must pass cordon's check.
 */
#include "base/file.h"
#include "base/process.h"
#include "changes/path.h"
#include "intake/login.h"
#include "intake/parcel.h"
#include "messages/streams.h"
#include "os/os.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

static gboolean check_file(const CordonWireRecord *record, int parcel, gpointer prefix,
                           GError **error G_GNUC_UNUSED)
{
    g_assert_cmpint(record->kind, ==, CORDON_WIRE_FILE);
    g_assert_cmpuint(record->mode, ==, 0600);
    g_assert_true(cordon_change_path_is_plain(record->path));
    g_assert_true(g_str_has_prefix(record->path, prefix));
    return cordon_record_copy_bytes(record, parcel, -1);
}

static void assert_whole(int parcel, const char *prefix)
{
    lseek(parcel, 0, SEEK_SET);
    g_assert_true(
        cordon_parcel_read(parcel, "it", G_MAXUINT64, check_file, (gpointer)prefix, NULL));
}

static void strip(int stored)
{
    cordon_autofd int copy = cordon_os_memory_file(), prints = cordon_os_memory_file();
    g_autoptr(json_t) result = json_object();
    g_autoptr(GError) error = NULL;
    gint64 expiry;

    lseek(stored, 0, SEEK_SET);
    if (!cordon_login_strip(stored, "it", copy, prints, result, &error)) {
        g_assert_nonnull(error);
        return;
    }
    g_assert_nonnull(cordon_login_result_read(result, &expiry, NULL));
    assert_whole(copy, "");
    lseek(prints, 0, SEEK_SET);

    g_autoptr(GBytes) file = cordon_read_all(prints, G_MAXINT);
    g_autoptr(GArray) checked = cordon_login_fingerprints_read(file, NULL);
    g_assert_nonnull(checked);
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    cordon_autofd int input = cordon_memory_file(data, size);
    cordon_autofd int parcel = cordon_os_memory_file();

    if (cordon_parcel_pack(input, CORDON_STRV(".tool/*"), CORDON_LOGIN_SIZE_MAX, parcel, NULL)) {
        g_assert_true(cordon_parcel_size_check((guint64)lseek(parcel, 0, SEEK_END),
                                               CORDON_LOGIN_SIZE_MAX, NULL));
        assert_whole(parcel, ".tool/");
        strip(parcel);
    }
    strip(input);
    return 0;
}
