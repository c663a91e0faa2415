/* The input is all that a guest sends as a layer. What is accepted must be a disk within bounds. */
#include "base/file.h"
#include "changes/path.h"
#include "erofs/erofs.h"
#include "intake/layer.h"
#include "os/os.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

enum {
    ROOM = 64 * 1024,
    SUPERBLOCK = 1024
};

static void convert(const guint8 *data, size_t size, GHashTable *given)
{
    cordon_autofd int stream = cordon_memory_file(data, size);
    cordon_autofd int disk = cordon_os_memory_file();
    g_autoptr(GError) error = NULL;
    gboolean ok = cordon_layer_convert(stream, disk, given, ROOM, &error);
    guint8 magic[4];

    g_assert_true(ok == (error == NULL));
    if (!ok)
        return;

    /* Each name in a path can bring a folder, of one block and one inode. */
    off_t length = lseek(disk, 0, SEEK_END);
    g_assert_cmpint(length % CORDON_EROFS_BLOCK, ==, 0);
    g_assert_cmpint(length, <=, ROOM + (off_t)size * CORDON_EROFS_BLOCK);
    g_assert_cmpint(pread(disk, magic, sizeof magic, SUPERBLOCK), ==, sizeof magic);
    g_assert_cmpmem(magic, sizeof magic, "\xe2\xe1\xf5\xe0", 4);
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(GHashTable) given = cordon_change_path_table(NULL);

    g_hash_table_add(given, g_strdup("README.md"));
    convert(data, size, NULL);
    convert(data, size, given);
    return 0;
}
