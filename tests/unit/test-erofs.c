/* Disks from our writer, read back by erofs-utils. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "erofs/erofs.h"

typedef struct {
    char *folder, *disk, *tree;
    CordonErofs *erofs;
    int fd;
} Fixture;

static void set_up(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    fixture->folder = g_dir_make_tmp("cordon-erofs-XXXXXX", NULL);
    fixture->disk = g_build_filename(fixture->folder, "disk", NULL);
    fixture->tree = g_build_filename(fixture->folder, "tree", NULL);
    fixture->fd = open(fixture->disk, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    fixture->erofs = cordon_erofs_new(fixture->fd);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    cordon_erofs_free(fixture->erofs);
    close(fixture->fd);
    cordon_remove_tree(fixture->folder, NULL);
    g_free(fixture->folder);
    g_free(fixture->disk);
    g_free(fixture->tree);
}

static void add(Fixture *fixture, const char *path, guint32 mode, const char *text)
{
    g_assert_true(cordon_erofs_add(fixture->erofs, path, &(CordonErofsStat){ .mode = mode }, NULL));
    g_assert_true(cordon_erofs_write(fixture->erofs, text, strlen(text), NULL));
}

static void extract(Fixture *fixture)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *option = g_strconcat("--extract=", fixture->tree, NULL);

    g_assert_true(cordon_erofs_finish(fixture->erofs, NULL));
    g_autoptr(GBytes) output = cordon_run_checked(
        &(CordonSpawn){
            .argv = CORDON_STRV("fsck.erofs", option, "--no-preserve-owner", fixture->disk) },
        1 << 20, &error);

    g_assert_no_error(error);
    g_assert_nonnull(output);
}

static void assert_holds(const Fixture *fixture, const char *name, const char *expected)
{
    g_autofree char *path = g_build_filename(fixture->tree, name, NULL), *text = NULL;

    g_file_get_contents(path, &text, NULL, NULL);
    g_assert_cmpstr(text, ==, expected);
}

static void test_many_names_and_sizes(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static const gsize sizes[] = { 0, 1, 4095, 4096, 4097, 700001 };
    GHashTableIter iter;
    char *name, *text;

    for (guint i = 0; i < 600; i++) {
        g_autofree char *tail = g_strnfill((gsize)g_rand_int_range(random, 0, 250), '\xe9');

        name = g_strdup_printf("d%u/%c%u%s", i % 2, i % 3 ? '-' : 'z', i, tail);
        text = g_strnfill(sizes[i < G_N_ELEMENTS(sizes) ? i : i % 3], (char)('a' + i % 26));
        add(fixture, name, S_IFREG | 0644, text);
        g_hash_table_insert(files, name, text);
    }
    extract(fixture);
    g_hash_table_iter_init(&iter, files);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&text))
        assert_holds(fixture, name, text);
}

static void test_later_entries_win(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    add(fixture, "kept/file", S_IFREG | 0644, "old");
    g_assert_true(cordon_erofs_link(fixture->erofs, "hard", "kept/file", NULL));
    add(fixture, "./kept//file", S_IFREG | 0644, "new");
    add(fixture, "kept", S_IFDIR | 0700, "");
    add(fixture, "soft", S_IFLNK | 0777, "kept/file");
    add(fixture, "was-link", S_IFLNK | 0777, "kept");
    add(fixture, "was-link/inner", S_IFREG | 0644, "inner");
    add(fixture, "cleared/file", S_IFREG | 0644, "gone");
    add(fixture, "removed", S_IFREG | 0644, "gone");
    cordon_erofs_clear(fixture->erofs, "cleared");
    cordon_erofs_remove(fixture->erofs, "removed");
    g_assert_true(cordon_erofs_set_opaque(fixture->erofs, "cleared", NULL));
    extract(fixture);
    assert_holds(fixture, "hard", "old");
    assert_holds(fixture, "soft", "new");
    assert_holds(fixture, "was-link/inner", "inner");
    assert_holds(fixture, "kept/inner", NULL);
    assert_holds(fixture, "cleared/file", NULL);
    assert_holds(fixture, "removed", NULL);
}

static gboolean disk_has(const Fixture *fixture, const char *text)
{
    g_autofree char *bytes = NULL;
    gsize size;

    g_assert_true(g_file_get_contents(fixture->disk, &bytes, &size, NULL));
    return memmem(bytes, size, text, strlen(text)) != NULL;
}

static void test_attributes(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *value = g_strnfill(2 * CORDON_EROFS_ATTRIBUTE_MAX, 'v');

    for (guint i = 0; i < 200; i++) {
        g_autofree char *path = g_strdup_printf("file%u", i);

        add(fixture, path, S_IFREG | 0644, path);
        for (guint n = 0; n < i % 5; n++) {
            g_autofree char *name = g_strdup_printf("user.%d", g_rand_int_range(random, 0, 200));

            cordon_erofs_add_attribute(fixture->erofs, path, name, value,
                                       (gsize)g_rand_int_range(random, 0, 8 << (i % 11)));
        }
    }
    cordon_erofs_add_attribute(fixture->erofs, "", "user.note", "first", 5);
    cordon_erofs_add_attribute(fixture->erofs, "", "user.note", "second", 6);
    cordon_erofs_add_attribute(fixture->erofs, "", "trusted.overlay.redirect", "/x", 2);
    extract(fixture);
    for (guint i = 0; i < 200; i++) {
        g_autofree char *path = g_strdup_printf("file%u", i);

        assert_holds(fixture, path, path);
    }
    g_assert_true(disk_has(fixture, "notefirst"));
    g_assert_false(disk_has(fixture, "second") || disk_has(fixture, "redirect"));
}

static void test_refuses_bad_paths(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autofree char *long_name = g_strnfill(256, 'x');
    CordonErofsStat file = { .mode = S_IFREG | 0644 };

    g_assert_false(cordon_erofs_add(fixture->erofs, "a/../b", &file, NULL));
    g_assert_false(cordon_erofs_add(fixture->erofs, long_name, &file, NULL));
    g_assert_false(cordon_erofs_add(fixture->erofs, "/", &file, NULL));
    g_assert_true(cordon_erofs_add(fixture->erofs, "a/b", &file, NULL));
    g_assert_false(cordon_erofs_link(fixture->erofs, "a/loop", "a", NULL));
}

static void test_bounds_implied_folders(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(GString) deep = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    guint count = 0;

    while (deep->len < 4000)
        g_string_append(deep, "/a");
    for (; count < 300 && error == NULL; count++) {
        g_autofree char *path = g_strdup_printf("%u%s", count, deep->str);

        cordon_erofs_add(fixture->erofs, path, &(CordonErofsStat){ .mode = S_IFREG }, &error);
    }
    g_assert_nonnull(error);
    g_assert_cmpuint(count, >, 200);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/erofs/many-names-and-sizes", Fixture, NULL, set_up, test_many_names_and_sizes,
               tear_down);
    g_test_add("/erofs/later-entries-win", Fixture, NULL, set_up, test_later_entries_win,
               tear_down);
    g_test_add("/erofs/attributes", Fixture, NULL, set_up, test_attributes, tear_down);
    g_test_add("/erofs/refuses-bad-paths", Fixture, NULL, set_up, test_refuses_bad_paths,
               tear_down);
    g_test_add("/erofs/bounds-implied-folders", Fixture, NULL, set_up, test_bounds_implied_folders,
               tear_down);
    return g_test_run();
}
