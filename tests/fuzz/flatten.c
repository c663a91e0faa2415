/* Hostile bytes as an image archive, and as a layer applied twice so that its whiteouts bite. */
#include "bounded.h"

#include "base/file.h"
#include "base/json.h"
#include "unpack/unpack.h"

static void as_layer(const CordonSlice *layer)
{
    cordon_autofd int fd = bounded_file();
    g_autoptr(CordonErofs) disk = cordon_erofs_new(fd);
    g_autoptr(GError) error = NULL;
    gboolean ok = TRUE;

    for (int i = 0; ok && i < 2; i++)
        ok = cordon_flatten_layer(disk, layer, &error);
    ok = ok && cordon_erofs_finish(disk, &error);
    g_assert_true(ok == (error == NULL));
}

static void as_archive(int input)
{
    cordon_autofd int spool_fd = bounded_file();
    cordon_autofd int disk = bounded_file();
    CordonSlice spool = { .fd = spool_fd };
    g_autoptr(GHashTable) bundle = cordon_bundle_from_archive(input, &spool, NULL);

    if (bundle != NULL && g_hash_table_contains(bundle, CORDON_EXPORT_MANIFEST))
        json_decref(cordon_export_unpack(bundle, CORDON_ARCH_AMD64, NULL));
    else if (bundle != NULL)
        json_decref(cordon_oci_unpack(bundle, &spool, disk, CORDON_ARCH_AMD64, NULL));
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    cordon_autofd int input = cordon_memory_file(data, size);

    as_layer(&(CordonSlice){ input, 0, size });
    as_archive(input);
    return 0;
}
