/* Each input is a record. Whatever it holds, its entries keep their bounds and are safe to show. */
#include "base/text.h"
#include "report/traffic.h"
#include "store/record-read.h"
#include "store/record-text.h"

#include <stdint.h>

static void check_text(const char *text)
{
    g_assert_true(!text ||
                  (strlen(text) <= CORDON_RECORD_TEXT_MAX && g_utf8_validate(text, -1, NULL)));
}

static void check_bounds(const CordonRecordEntry *entry)
{
    const char *texts[] = { entry->name,  entry->host,    entry->reason,  entry->rule,
                            entry->fix,   entry->type,    entry->method,  entry->path,
                            entry->model, entry->dropped, entry->warning, entry->error,
                            entry->kind };
    const gint64 counts[] = { entry->sent, entry->received, entry->input_tokens,
                              entry->output_tokens };

    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        check_text(texts[i]);
    for (gsize i = 0; entry->secrets[i]; i++)
        check_text(entry->secrets[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(counts); i++)
        g_assert_true(counts[i] >= 0 && counts[i] <= CORDON_RECORD_COUNT_MAX);
    g_assert_cmpuint(g_strv_length(entry->secrets), <=, CORDON_RECORD_SECRETS_MAX);
    g_assert_true(entry->time >= 0 && entry->time <= CORDON_RECORD_TIME_MAX);
    g_assert_true(entry->port >= 0 && entry->port <= G_MAXUINT16);
}

/* Traffic cannot pass for something that cordon did, nor the reverse. */
static void check_kind(const CordonRecordEntry *entry, gboolean running)
{
    gboolean traffic = entry->event >= CORDON_RECORD_LOOKUP;

    g_assert_true(traffic == (entry->host != NULL));
    if (traffic)
        g_assert_true(!entry->command && !entry->error && !entry->kind);
    else
        g_assert_true(entry->verdict == CORDON_RECORD_UNJUDGED && !entry->has_tokens);
    g_assert_true(running || entry->event != CORDON_RECORD_BEGIN || !entry->has_id);
}

static void check_line(const CordonRecordEntry *entry)
{
    g_autofree char *line = cordon_record_describe(entry);

    g_assert_true(g_utf8_validate(line, -1, NULL));
    for (const char *at = line; *at; at = g_utf8_next_char(at))
        g_assert_false(cordon_text_is_hidden(g_utf8_get_char(at)));
}

static void check_page(const GPtrArray *entries)
{
    g_autoptr(GString) page = g_string_new(NULL);

    cordon_page_traffic(page, entries);
    cordon_page_tokens(page, entries);
    cordon_page_events(page, entries);
    g_assert_null(strstr(page->str, "<script"));
    g_assert_true(g_utf8_validate(page->str, (gssize)page->len, NULL));
}

static void try_record(const uint8_t *data, size_t size, gboolean running)
{
    FILE *file = fmemopen((void *)data, size, "r");
    goffset offset = 0;
    g_autoptr(GPtrArray) entries = cordon_record_read(file, &offset, running);

    fclose(file);
    if (!entries)
        return;
    /* The next read starts at a line, and no whole line is left for it. */
    g_assert_true(offset == 0 || data[offset - 1] == '\n');
    g_assert_null(memchr(data + offset, '\n', size - (size_t)offset));
    for (guint i = 0; i < entries->len; i++) {
        check_bounds(entries->pdata[i]);
        check_kind(entries->pdata[i], running);
        check_line(entries->pdata[i]);
    }
    check_page(entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0) {
        try_record(data, size, TRUE);
        try_record(data, size, FALSE);
    }
    return 0;
}
