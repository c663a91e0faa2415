/* However a file of tasks is saved, the good lines are read alike and the bad ones all named. */
#include "batch/task-file.h"

#include <string.h>

enum {
    SEEDS = 300
};

static gboolean take(const CordonBatchTask *task, gpointer data, GError **error G_GNUC_UNUSED)
{
    g_autofree char *digest = cordon_batch_task_digest(task, "/project");

    g_string_append_printf(data, "%s %s\n", task->name, digest);
    return TRUE;
}

static void complain(guint line, const char *why G_GNUC_UNUSED, gpointer data)
{
    g_string_append_printf(data, "bad %u\n", line);
}

static void read_into(GString *seen, const char *text)
{
    FILE *file = fmemopen((char *)text, strlen(text), "r");

    cordon_batch_file_read(file, &(CordonBatchReader){ take, complain, seen });
    fclose(file);
}

static const char *pick(GRand *random, const char *const *choices, gsize count)
{
    return choices[g_rand_int_range(random, 0, (int)count)];
}
#define PICK(random, choices) pick(random, choices, G_N_ELEMENTS(choices))

static char *fill(const char *form, guint number)
{
    g_autofree char *digits = g_strdup_printf("%u", number);
    GString *text = g_string_new(form);

    g_string_replace(text, "N", digits, 0);
    return g_string_free(text, FALSE);
}

static void test_saved_any_way(void)
{
    static const char *const spellings[] = {
        "{\"name\":\"tN\",\"command\":[\"echo\",\"\xc3\xa9\"]}",
        " {\t\"command\" : [ \"echo\", \"\\u00e9\" ], \"name\" : \"tN\" } ",
        ("\xef\xbb\xbf{\"name\":\"tN\",\"agent\":null,\"x-i\":7,"
         "\"command\":[\"echo\",\"\xc3\xa9\"]}"),
    };
    static const char *const blanks[] = { "", " \t", "# a note", "// another" };
    static const char *const faults[] = {
        "{\"name\":\"T1\",\"command\":[\"a\"]}",
        "{\"name\":\"tN\",\"name\":\"uN\",\"command\":[\"a\"]}",
        "{\"name\":\"../tN\",\"command\":[\"a\"]}",
        "{\"name\":\".batch\",\"command\":[\"a\"]}",
        "{\"name\":N,\"command\":[\"a\"]}",
        "{\"name\":\"tN\",\"command\":\"a\"}",
        "{\"name\":\"tN\",\"command\":[]}",
        "{\"name\":\"tN\",\"command\":[\"a\\u0000\"]}",
        "{\"name\":\"tN\",\"command\":[\"\xe9\"]}",
        "{\"name\":\"tN\",\"command\":[\"a\"],\"agent\":\"a\"}",
        "{\"name\":\"tN\",\"command\":[\"a\"],\"apply\":true}",
        "{\"name\":\"tN\",\"command\":[\"a\"],\"chek\":[\"a\"]}",
        "{\"name\":\"tN\",\"command\":[\"a\"]},",
        "{\"name\":\"tN\",\"command\":[\"a\"",
        "N",
    };
    static const char *const endings[] = { "\n", "\r\n" };

    for (guint seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) text = g_string_new(NULL), expected = g_string_new(NULL);
        g_autoptr(GString) seen = g_string_new(NULL);
        guint lines = (guint)g_rand_int_range(random, 1, 12);

        for (guint line = 1; line <= lines; line++) {
            int kind = line == 1 ? 0 : g_rand_int_range(random, 0, 3);
            g_autofree char *clean = fill(spellings[0], line);
            g_autofree char *written = fill(kind == 0   ? PICK(random, spellings)
                                            : kind == 1 ? PICK(random, faults)
                                                        : PICK(random, blanks),
                                            line);

            g_string_append(text, written);
            if (line < lines || g_rand_boolean(random))
                g_string_append(text, PICK(random, endings));
            if (kind == 0)
                read_into(expected, clean);
            if (kind == 1)
                g_string_append_printf(expected, "bad %u\n", line);
        }
        read_into(seen, text->str);
        g_assert_true(g_str_has_prefix(seen->str, "t1 "));
        g_assert_cmpstr(seen->str, ==, expected->str);
    }
}

/* A table's column of whole numbers is exported with points once it has a gap. */
static void test_numbers_spelled_any_way(void)
{
    static const char *const values[] = { "2", "2.0", "\"2\"", "3" };
    g_autoptr(GString) first = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autofree char *line =
            g_strdup_printf("{\"name\":\"t\",\"command\":[\"a\"],\"cpus\":%s,\"host-port\":[%s]}",
                            values[i], values[i]);
        g_autoptr(GString) seen = g_string_new(NULL);

        read_into(i == 0 ? first : seen, line);
        g_assert_true(i == 0 || g_string_equal(first, seen) == (values[i][0] != '3'));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/batch/saved-any-way", test_saved_any_way);
    g_test_add_func("/batch/numbers-spelled-any-way", test_numbers_spelled_any_way);
    return g_test_run();
}
