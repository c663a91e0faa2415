/* Finding a login's tokens: in its files, in a stream, and by their fingerprints. */
#include "base/file.h"
#include "changes/fingerprints.h"
#include "gateway/sieve.h"
#include "intake/tokens.h"

#include <string.h>

#define TOKEN "sk-token/0123456789+abcdef"
#define REFRESH "1//refresh-0123456789abcdef"

static void test_each_format_loses_its_refresh_token_only(void)
{
    static const struct {
        const char *path, *text, *tokens;
        gint64 expiry;
    } cases[] = {
        { ".claude/.credentials.json",
          "{'claudeAiOauth': {'accessToken': 'A', 'refreshToken': '" REFRESH "',"
          " 'expiresAt': 1800000000000, 'scopes': ['user:inference']}}",
          "A", 1800000000 },
        { ".codex/auth.json",
          "{'OPENAI_API_KEY': null, 'auth_mode': 'chatgpt', 'last_refresh': '2026', 'tokens':"
          " {'id_token': 'I', 'access_token': 'A', 'refresh_token': '" REFRESH "',"
          " 'account_id': 'me'}}",
          "I A" },
        /* {"exp":5} and {"exp":1800000000} */
        { "jwt",
          "{'id_token': 'h.eyJleHAiOjV9.s', 'access_token': 'h.eyJleHAiOjE4MDAwMDAwMDAgfQ.s'}",
          "h.eyJleHAiOjV9.s h.eyJleHAiOjE4MDAwMDAwMDAgfQ.s", 1800000000 },
        { "no jwt", "{'access_token': 'a..b', 'access': 'a.!.b'}", "a..b a.!.b" },
        { ".gemini/oauth_creds.json",
          "{'access_token': 'A', 'refresh_token': '1\\/\\/refresh-0123456789abcdef',"
          " 'token_type': 'Bearer', 'expiry_date': 1800000000000}",
          "A", 1800000000 },
        { ".gemini/google_accounts.json", "{'active':'a.very.long.name.1990@example.test'}", "" },
        { "providers.json",
          "{'providers': {'cline': {'tokenSource': 'oauth', 'settings': {'auth':"
          " {'accessToken': 'workos:A', 'refreshToken': '" REFRESH "'}}}}}",
          "workos:A A" },
        { "opencode/auth.json",
          "{'opencode': {'type': 'api', 'key': 'K'},"
          " 'other': {'access': 'A', 'refresh': '" REFRESH "', 'expires': 5}}",
          "K A", 5 },
        { "nested", "{'a': '{\\'token\\':\\'A\\',\\'refreshToken\\':\\'" REFRESH "\\'}'}", "A" },
        { "object", "{'token': 'A', 'refresh': {'token': '" REFRESH "'}}", "A" },
        { "toml", "[me]\naccess_token = 'A'\nrefresh_token = '" REFRESH "'\n", "A" },
        { "yaml", "me:\n  token: A\n  refresh-token: " REFRESH "\n", "A" },
        { ".tool/refresh_token", REFRESH "\n", "" },
        { ".tool/token", TOKEN "\n", TOKEN },
        { "unnamed", "{'t': '" TOKEN "'}", TOKEN },
        { "empty", "", "" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(CordonTokenSet) tokens = cordon_token_set_new();
        char *text = g_strdelimit(g_strdup(cases[i].text), "'", '"');
        g_autoptr(GBytes) stored = g_bytes_new_take(text, strlen(text));
        g_autoptr(GBytes) copy = cordon_token_set_take(tokens, cases[i].path, stored);
        g_autofree char *found = g_strjoinv(" ", (char **)tokens->values->pdata);
        g_autofree char *left = g_strndup(g_bytes_get_data(copy, NULL), g_bytes_get_size(copy));

        g_test_message("%s", cases[i].path);
        g_assert_cmpstr(found, ==, cases[i].tokens);
        g_assert_cmpint(tokens->expiry, ==, cases[i].expiry);
        g_assert_null(strstr(left, "refresh-0123"));
        g_assert_cmpint(g_bytes_equal(stored, copy), ==, strstr(text, "refresh-0123") == NULL);
        for (guint j = 0; j < tokens->values->len; j++)
            g_assert_nonnull(strstr(left, tokens->values->pdata[j]));
    }
}

/* Returns: how much of @text was let through. */
static gsize pass_in_steps(const guint8 *text, gsize size, gsize step, gboolean framed)
{
    g_autoptr(CordonSieve) sieve = cordon_sieve_new();
    gsize sent = 0;

    cordon_sieve_add(sieve, TOKEN);
    if (framed)
        cordon_sieve_expect_frames(sieve);
    for (gsize at = 0; at < size; at += step) {
        gsize end = MIN(at + step, size);

        if (!cordon_sieve_feed(sieve, text + at, end - at))
            break;
        if (!cordon_sieve_holds(sieve, end - sent))
            sent = end;
    }
    return sent;
}

static void test_a_stream_is_stopped_however_it_is_split(void)
{
    const guint8 bad[] = "sk-token/0" TOKEN "!", good[] = "sk-token/0123456789+abcdeF sk-";

    for (gsize step = 1; step < sizeof bad; step++) {
        g_assert_cmpuint(pass_in_steps(bad, sizeof bad - 1, step, FALSE), <, 10 + 8);
        g_assert_cmpuint(pass_in_steps(good, sizeof good - 1, step, FALSE), ==, sizeof good - 1);
    }
}

static void test_frames_of_each_length_form_are_unmasked(void)
{
    static const guint8 heads[] = "\x01\xfe\x00\x0d"
                                  "\1\2\3\4"
                                  "\x80\xff\0\0\0\0\0\0\0\x0d"
                                  "\1\2\3\4";
    g_autoptr(GByteArray) wire = g_byte_array_new();

    for (guint i = 0; i < strlen(TOKEN); i++) {
        if (i % 13 == 0)
            g_byte_array_append(wire, heads + (i ? 8 : 0), i ? 14 : 8);
        g_byte_array_append(wire, &(guint8){ (guint8)(TOKEN[i] ^ (1 + i % 13 % 4)) }, 1);
    }
    for (gsize step = 1; step <= wire->len; step++)
        g_assert_cmpuint(pass_in_steps(wire->data, wire->len, step, TRUE), <, 8 + 8);
    wire->data[wire->len - 1] ^= 1;
    g_assert_cmpuint(pass_in_steps(wire->data, wire->len, 1, TRUE), ==, wire->len);
}

static void test_a_ping_hides_no_token_and_a_whole_message_never_waits(void)
{
    static const guint8 pinged[] = "\x01\x0d"
                                   "sk-token/0123"
                                   "\x89\x01"
                                   "x"
                                   "\x80\x0d"
                                   "456789+abcdef";
    static const guint8 in_ping[] = "\x89\x1a" TOKEN, likeness[] = "\x81\x0d"
                                                                   "sk-token/0123";

    for (gsize step = 1; step < sizeof pinged; step++) {
        g_assert_cmpuint(pass_in_steps(pinged, sizeof pinged - 1, step, TRUE), <, 2 + 8);
        g_assert_cmpuint(pass_in_steps(in_ping, sizeof in_ping - 1, step, TRUE), <, 2 + 8);
        g_assert_cmpuint(pass_in_steps(likeness, sizeof likeness - 1, step, TRUE), ==,
                         sizeof likeness - 1);
    }
}

static void add_fingerprints(const char *folder, const char *const *tokens)
{
    g_autoptr(GArray) prints = cordon_fingerprints_take(tokens);

    g_assert_true(cordon_fingerprints_add(folder, prints, NULL));
}

static void test_fingerprints_add_up_and_hold_no_token(void)
{
    static const char *const found[] = {
        TOKEN, "a\nb=x" TOKEN "y\n", "eDpzay10b2tlbi8wMTIzNDU2Nzg5K2FiY2RlZg==", "an-earlier-token"
    };
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "fingerprints.json", NULL), *stored = NULL;

    add_fingerprints(folder, (const char *[]){ found[3], NULL });
    add_fingerprints(folder, (const char *[]){ TOKEN, "short", NULL });

    g_autoptr(CordonFingerprints) prints = cordon_fingerprints_load(folder, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(found); i++)
        g_assert_true(cordon_fingerprints_find(prints, found[i], strlen(found[i])));
    g_assert_false(cordon_fingerprints_find(prints, TOKEN, strlen(TOKEN) - 1));
    g_assert_false(cordon_fingerprints_find(prints, "short", strlen("short")));
    g_assert_true(g_file_get_contents(path, &stored, NULL, NULL));
    g_assert_null(strstr(stored, "token"));
    cordon_remove_tree(folder, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tokens/formats", test_each_format_loses_its_refresh_token_only);
    g_test_add_func("/sieve/split", test_a_stream_is_stopped_however_it_is_split);
    g_test_add_func("/sieve/frames", test_frames_of_each_length_form_are_unmasked);
    g_test_add_func("/sieve/messages", test_a_ping_hides_no_token_and_a_whole_message_never_waits);
    g_test_add_func("/fingerprints/find", test_fingerprints_add_up_and_hold_no_token);
    return g_test_run();
}
