#include "base/bytes.h"
#include "base/file.h"
#include "changes/bundle.h"

static GBytes *random_bytes(GRand *rand, gsize size)
{
    guint8 *bytes = g_malloc(size + 1);

    for (gsize i = 0; i < size; i++)
        bytes[i] = (guint8)g_rand_int_range(rand, 1, 256);
    return g_bytes_new_take(bytes, size);
}

static void test_walking_changes_neither_the_heap_nor_a_mapping(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    const gsize size = 2 * CORDON_PIECE_SIZE + 5;
    g_autoptr(GBytes) heap = random_bytes(rand, size);
    g_autofree char *expected = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, heap);
    cordon_autofd int fd = cordon_memory_file(g_bytes_get_data(heap, NULL), size);
    g_autoptr(GBytes) mapped = cordon_bytes_map(fd, NULL);
    g_autoptr(GBytes) start = g_bytes_new_from_bytes(mapped, 0, size - 1);
    g_autoptr(GBytes) end = g_bytes_new_from_bytes(mapped, 1, size - 1);

    g_assert_true(cordon_bytes_equal(heap, mapped) && cordon_bytes_start_with(heap, start));
    g_assert_false(cordon_bytes_equal(heap, start) || cordon_bytes_start_with(start, heap));
    g_assert_false(cordon_bytes_equal(start, end));

    g_autofree char *of_heap = cordon_bytes_sha256(heap), *of_file = cordon_bytes_sha256(mapped);
    g_assert_cmpstr(of_heap, ==, expected);
    g_assert_cmpstr(of_file, ==, expected);
}

static void test_a_bundle_gives_back_what_two_writers_put_in_it(void)
{
    static const gsize sizes[] = { 0, 1, 100, CORDON_BUNDLED_MAX, CORDON_BUNDLED_MAX + 1 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autoptr(CordonBundle) one = cordon_bundle_new(), other = cordon_bundle_new();
    g_autoptr(GPtrArray) put = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autoptr(GError) error = NULL;
    CordonSpot spots[40];

    for (guint i = 0; i < G_N_ELEMENTS(spots); i++) {
        spots[i] = (CordonSpot){ folder, ".", i };
        g_ptr_array_add(put, random_bytes(rand, sizes[i % G_N_ELEMENTS(sizes)]));
        g_assert_true(
            cordon_bundle_put(g_rand_boolean(rand) ? one : other, &spots[i], put->pdata[i], NULL));
    }
    for (guint i = 0; i < put->len; i++) {
        g_autoptr(GBytes) got = cordon_bundle_get(one, &spots[i], NULL);

        g_assert_true(g_bytes_equal(got, put->pdata[i]));
    }
    g_assert_null(cordon_bundle_get(one, &(CordonSpot){ folder, ".", 0, 1 << 30, 1 }, &error));
    g_assert_true(g_str_has_suffix(error->message, "is damaged"));
    cordon_remove_tree(folder, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bytes/walk", test_walking_changes_neither_the_heap_nor_a_mapping);
    g_test_add_func("/bytes/bundle", test_a_bundle_gives_back_what_two_writers_put_in_it);
    return g_test_run();
}
