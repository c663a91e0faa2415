/* Each input is what cordon-unpack printed, having left a spool of SPOOL bytes. */
#include "messages/unpack.h"

#include "base/text.h"

#include <stdint.h>

#define SPOOL 100000

static void check_printable(const char *text)
{
    g_autofree char *shown = cordon_text_escape(text);

    g_assert_cmpstr(shown, ==, text);
    g_assert_cmpuint(strlen(text), <=, CORDON_UNPACK_TEXT_MAX);
}

static void check_files(const GArray *files)
{
    guint64 total = 0;

    for (guint i = 0; i < files->len; i++) {
        const CordonUnpackedFile *file = &g_array_index(files, CordonUnpackedFile, i);
        g_autofree char *path = g_canonicalize_filename(file->name, "/stage");

        g_assert_cmpstr(path + strlen("/stage/"), ==, file->name);
        g_assert_true(g_str_has_prefix(path, "/stage/disk-") ||
                      g_str_has_prefix(path, "/stage/kernel/") ||
                      g_str_equal(file->name, CORDON_UNPACK_FEATURE));
        check_printable(file->name);
        g_assert_true(file->offset <= SPOOL && file->size <= SPOOL - file->offset);
        total += file->size;
    }
    g_assert_cmpuint(total, <=, SPOOL);
}

static void check_wanted(const GArray *wanted)
{
    for (guint i = 0; i < wanted->len; i++) {
        const CordonPoolFile *file = &g_array_index(wanted, CordonPoolFile, i);
        g_autofree char *path = g_canonicalize_filename(file->path, "/mirror");

        g_assert_cmpstr(path + strlen("/mirror/"), ==, file->path);
        check_printable(file->path);
        g_assert_cmpuint(strspn(file->sha256, "0123456789abcdef"), ==, strlen(file->sha256));
        g_assert_true(file->archive < CORDON_DEBIAN_ARCHIVES && file->size > 0);
    }
}

static void check_env(GStrv env)
{
    for (char **entry = env; *entry != NULL; entry++) {
        gsize length = strcspn(*entry, "=");
        g_autofree char *name = g_strndup(*entry, length);

        g_assert_true(length > 0 && (*entry)[length] == '=');
        g_assert_true(g_environ_getenv(env, name) == *entry + length + 1);
    }
}

static void check_lines(GStrv lines)
{
    g_autofree char *text = g_strjoinv("\n", lines);

    g_assert_cmpuint(strlen(text), <=, CORDON_UNPACK_TEXT_MAX);
    for (char **line = lines; *line != NULL; line++)
        g_assert_null(strchr(*line, '\n'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonUnpackReport) report =
        cordon_unpack_report_read((const char *)data, size, SPOOL, &error);

    g_assert_true((report == NULL) != (error == NULL));
    if (report == NULL) {
        check_printable(error->message);
        return 0;
    }
    if (report->name != NULL)
        check_printable(report->name);
    for (void *at = json_object_iter(report->config); at;
         at = json_object_iter_next(report->config, at))
        check_printable(json_string_value(json_object_iter_value(at)));
    check_files(report->files);
    check_wanted(report->wanted);
    check_env(report->env);
    check_lines(report->apt);
    check_lines(report->npm);
    return 0;
}
