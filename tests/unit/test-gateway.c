/* The gateway without a guest: message parsing, credentials, blanking, NO_PROXY, rations. */
#include "base/file.h"
#include "base/json.h"
#include "gateway/credentials.h"
#include "store/record-read.h"
#include "store/record.h"
#include "supervisor/dial.h"

#include <unistd.h>

#define VALUE "sk-real/0123+abc"
#define POST "POST / HTTP/1.1\r\nHost: a\r\n"

static const CordonKey key = { "KEY", "stand-in", VALUE };

static GArray *keys_new(void)
{
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof key), key);
}

/* Returns: the request if @text holds a whole one, fed @step bytes at a time. */
static CordonHttp *parse(const char *text, gsize step)
{
    g_autoptr(CordonHttp) http = cordon_http_new_request();

    while (*text && http->stage != CORDON_HTTP_DONE) {
        gssize used = cordon_http_feed(http, (const guint8 *)text, strnlen(text, step), NULL);
        if (used < 0)
            return NULL;
        text += used;
    }
    return http->stage == CORDON_HTTP_DONE ? g_steal_pointer(&http) : NULL;
}

static void test_malformed_is_refused_however_it_is_split(void)
{
    static const char *const cases[] = {
        POST "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        POST "Content-Length : 1\r\n\r\na",
        POST "A: b\nC: d\r\n\r\n",
        POST "A: b\rC: d\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\n\r\n1\r\naXX0\r\n\r\n",
        POST "A: b\r\n c\r\n\r\n",
        POST "Host: b\r\n\r\n",
        POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Content-Length: -1\r\n\r\n",
        POST "Content-Length: 99999999999999999999999\r\n\r\n",
        "GET / HTTP/1.1\r\n\r\n",
        "GET /\r\n\r\n",
        "GET /#a HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET http://b/ HTTP/1.1\r\nHost: a\r\n\r\n",
        "CONNECT b:443 HTTP/1.1\r\nHost: a\r\n\r\n",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (gsize step = 1; step <= strlen(cases[i]); step++) {
            g_autoptr(CordonHttp) http = parse(cases[i], step);
            g_assert_cmpstr(http ? cases[i] : NULL, ==, NULL);
        }
    }
}

static void test_head_is_written_afresh(void)
{
    const char *text = POST "Empty:\r\nA:  b c \r\nConnection: x\r\nContent_Length: 9\r\n"
                            "Transfer-Encoding: Chunked\r\n\r\n"
                            "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nTrailing: t\r\n\r\n";

    for (gsize step = 1; step <= strlen(text); step++) {
        g_autoptr(CordonHttp) http = parse(text, step);
        g_autoptr(GString) head = g_string_new(NULL);

        g_assert_nonnull(http);
        cordon_http_write_headers(http, http->framing, head);
        g_assert_cmpstr(head->str, ==, "Empty: \r\nA: b c\r\nTransfer-Encoding: chunked\r\n");
        g_assert_cmpmem(http->body->data, http->body->len, "abc", 3);
    }
}

static void test_head_is_bounded(void)
{
    for (gsize size = 60000; size <= 70000; size += 10000) {
        g_autofree char *value = g_strnfill(size, 'x');
        g_autofree char *text = g_strdup_printf(POST "A: %s\r\n\r\n", value);
        g_autoptr(CordonHttp) http = parse(text, 1000);

        g_assert_cmpint(http != NULL, ==, size == 60000);
    }
}

static void test_only_the_placeholder_logs_in(void)
{
    static const struct {
        const char *query, *header;
        gboolean passes;
    } cases[] = {
        { "?beta=true&pageToken=x", "X-Api-Key: stand-in", TRUE },
        { "", "Authorization: bearer stand-in", TRUE },
        { "", "Authorization: Basic Z2l0OnN0YW5kLWlu", TRUE }, /* git:stand-in */
        { "", "Copilot-Session-Token: 1", TRUE },
        { "", "X-Session-Token: 1", FALSE },
        { "", "Idempotency-Key: 1\r\nX-Session-Id: 2", TRUE },
        { "", "Authorization: Bearer other", FALSE },
        { "", "Authorization: Bearer other stand-in", FALSE },
        { "", "Authorization: Bearer stand-in\r\nx_api_key: other", FALSE },
        { "", "X-Api-Key: stand-in\r\nX-Api-Key: other", FALSE },
        { "", "Cookie: session=other", FALSE },
        { "", "Authorization: Basic Z2l0Om90aGVy", FALSE }, /* git:other */
        /* a-stranger's-long-api-key:stand-in */
        { "", "Authorization: Basic YS1zdHJhbmdlcidzLWxvbmctYXBpLWtleTpzdGFuZC1pbg==", FALSE },
        { "?a=b&key=other", "X-Api-Key: stand-in", FALSE },
        { "?a=b;%6Bey=other", "A: b", FALSE },
        { "?access_token=other", "A: b", FALSE },
        { "?%24key=other", "A: b", FALSE },
    };
    g_autoptr(GArray) keys = keys_new();

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("GET /%s HTTP/1.1\r\nHost: a\r\n%s\r\n\r\n",
                                                cases[i].query, cases[i].header);
        g_autoptr(CordonHttp) http = parse(text, strlen(text));

        g_test_message("%s %s", cases[i].query, cases[i].header);
        g_assert_cmpint(cordon_credentials_check(http, keys, NULL), ==, cases[i].passes);
    }
}

static void test_blanking_does_not_depend_on_the_split(void)
{
    const char *text = "sk-" VALUE VALUE " sk-real%2F0123%2Babc \"sk-real\\/0123+abc\" sk-re";
    const char *blanked =
        "sk-******************************** ******************** \"*****************\" sk-re";
    g_autoptr(GArray) keys = keys_new();
    g_autoptr(CordonBlanker) blanker = cordon_blanker_new(keys);

    for (gsize step = 1; step <= strlen(text); step++) {
        g_autofree char *stream = g_strdup(text);
        g_autoptr(GString) sent = g_string_new(NULL);

        for (gsize arrived = 0; arrived < strlen(text);) {
            char *piece = stream + sent->len;

            arrived = MIN(arrived + step, strlen(text));
            gsize safe = cordon_blanker_blank_piece(blanker, (guint8 *)piece, arrived - sent->len);
            g_string_append_len(sent, piece, (gssize)safe);
        }
        g_string_append(sent, stream + sent->len);
        g_assert_cmpstr(sent->str, ==, blanked);
    }
}

static void test_holding_back_confirms_no_guess(void)
{
    g_autoptr(GArray) keys = keys_new();
    g_autoptr(CordonBlanker) blanker = cordon_blanker_new(keys);
    guint8 right[] = "a sk-re", wrong[] = "a sk-rZ", event[] = "sk-re\n\n";

    g_assert_cmpuint(cordon_blanker_blank_piece(blanker, right, sizeof right - 1), ==, 2);
    g_assert_cmpuint(cordon_blanker_blank_piece(blanker, wrong, sizeof wrong - 1), ==, 2);
    g_assert_cmpuint(cordon_blanker_blank_piece(blanker, event, sizeof event - 1), ==, 7);
}

static void test_base64_is_blanked_at_every_offset(void)
{
    g_autoptr(GArray) keys = keys_new();
    g_autoptr(CordonBlanker) blanker = cordon_blanker_new(keys);

    for (int offset = 0; offset < 6; offset++) {
        g_autofree char *pair = g_strdup_printf("%.*s" VALUE ":x", offset, "user::");
        g_autofree char *encoded = g_base64_encode((const guint8 *)pair, strlen(pair));

        cordon_blanker_blank(blanker, encoded, strlen(encoded));
        g_assert_nonnull(strstr(encoded, "********************"));
    }
}

static void test_no_proxy_stops_at_label_boundary(void)
{
    const char *list = "10.0.0.0/8, .corp.test,Plain.test:8080,,*.star.test";

    g_assert_true(cordon_proxy_is_bypassed(list, "a.corp.test", 443));
    g_assert_true(cordon_proxy_is_bypassed(list, "corp.test", 443));
    g_assert_true(cordon_proxy_is_bypassed(list, "a.star.test", 443));
    g_assert_true(cordon_proxy_is_bypassed(list, "plain.test", 8080));
    g_assert_true(cordon_proxy_is_bypassed("*", "any.test", 443));
    g_assert_false(cordon_proxy_is_bypassed(list, "plain.test", 443));
    g_assert_false(cordon_proxy_is_bypassed(list, "notcorp.test", 443));
    g_assert_false(cordon_proxy_is_bypassed(NULL, "any.test", 443));
}

static void test_free_entries_hide_nothing_that_was_sent(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, CORDON_RECORD_NAME, NULL);
    g_autofree char *filler = g_strnfill(100000, 'x');
    CordonRecord *record = cordon_record_open(folder, NULL);
    g_autofree char *text = NULL;
    gsize size;

    for (int i = 0; i < 300; i++)
        cordon_record_add_rationed(
            record, "request",
            json_pack("{ss ss}", "verdict", i % 2 ? "refused" : "allowed", "path", filler));
    cordon_record_add_rationed(
        record, "request",
        json_pack("{ss ss si}", "verdict", "refused", "path", "/half-sent", "sent", 9));
    cordon_record_close(record);
    g_assert_true(g_file_get_contents(path, &text, &size, NULL));
    g_assert_nonnull(strstr(text, "/half-sent"));
    g_assert_cmpuint(size, <, 13 << 20);
    unlink(path);
    rmdir(folder);
}

static void test_a_request_that_is_not_written_is_told_so(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *filler = g_strnfill(1 << 20, 'x');
    CordonRecord *record = cordon_record_open(folder, NULL);
    guint written = 0;

    for (int i = 0; i < 70; i++)
        written += cordon_record_add_rationed(record, "begin", json_pack("{ss}", "path", filler));
    g_assert_cmpuint(written, ==, 63);
    g_assert_false(
        cordon_record_add_rationed(record, "connection", json_pack("{sb}", "tcp", TRUE)));
    cordon_record_close(record);

    record = cordon_record_open(folder, NULL);
    g_assert_true(cordon_record_add_rationed(record, "begin", json_pack("{ss}", "path", filler)));
    cordon_record_close(record);
    cordon_remove_tree(folder, NULL);
}

static void test_a_request_is_read_back_once(void)
{
    static const struct {
        const char *event, *path;
        int ends; /* which earlier entry's id it has, or -1 */
    } entries[] = {
        { "request", "/released-format", -1 },
        { "begin", "/a", -1 },
        { "begin", "/a", -1 },
        { "begin", "/covered", -1 },
        { "request", "/a", 2 },
        { "request", "/cover", 3 },
        { "resume", NULL, -1 },
        { "begin", "/open", -1 },
    };
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    CordonRecord *record = cordon_record_open(folder, NULL);
    g_autoptr(json_t) written = json_array();
    g_autoptr(GString) told = g_string_new(NULL);
    goffset offset = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(entries); i++) {
        json_t *id = json_object_get(json_array_get(written, (gsize)entries[i].ends), "id");
        json_t *fields = json_pack("{ss* sO*}", "path", entries[i].path, "id", id);

        json_array_append(written, fields);
        cordon_record_add_rationed(record, entries[i].event, fields);
    }
    cordon_record_close(record);

    g_autoptr(GPtrArray) loaded = cordon_record_load_from(folder, &offset, TRUE, NULL);
    for (guint i = 0; i < loaded->len; i++) {
        const CordonRecordEntry *entry = loaded->pdata[i];

        g_string_append_printf(told, "%s%s%s ", entry->name, entry->path ? entry->path : "",
                               entry->unfinished ? "?" : "");
    }
    g_assert_cmpstr(told->str, ==,
                    "request/released-format request/a? request/covered? request/a request/cover "
                    "resume begin/open ");
    cordon_remove_tree(folder, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/http/malformed", test_malformed_is_refused_however_it_is_split);
    g_test_add_func("/http/afresh", test_head_is_written_afresh);
    g_test_add_func("/http/bounded", test_head_is_bounded);
    g_test_add_func("/credentials/placeholder", test_only_the_placeholder_logs_in);
    g_test_add_func("/blanker/split", test_blanking_does_not_depend_on_the_split);
    g_test_add_func("/blanker/guess", test_holding_back_confirms_no_guess);
    g_test_add_func("/blanker/base64", test_base64_is_blanked_at_every_offset);
    g_test_add_func("/proxy/bypass", test_no_proxy_stops_at_label_boundary);
    g_test_add_func("/record/rations", test_free_entries_hide_nothing_that_was_sent);
    g_test_add_func("/record/full", test_a_request_that_is_not_written_is_told_so);
    g_test_add_func("/record/once", test_a_request_is_read_back_once);
    return g_test_run();
}
