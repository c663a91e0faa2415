#include <string.h>

#include "base/dirs.h"
#include "base/file.h"
#include "project/scanner.h"

#define PEM(kind) "-----BEGIN " kind "PRIVATE KEY-----"

/* Tokens are put together at run time, so that no scanner finds one in this file. */
static char *fill(const char *shape)
{
    static const char *const alphabets[] = { ['a'] = "Zq3Lm9TbW7xKc2Vd",
                                             ['h'] = "9f3a07c1e5b8d246",
                                             ['u'] = "QZ3LM7TBW2XKC5VD",
                                             ['d'] = "9305718246193857" };
    GString *text = g_string_new(NULL);

    /* "%36a" stands for 36 characters of alphabet a. */
    for (char *next = (char *)shape; *next != '\0'; next++) {
        guint64 count = *next == '%' ? g_ascii_strtoull(next + 1, &next, 10) : 0;

        if (count == 0)
            g_string_append_c(text, *next);
        for (guint64 i = 0; i < count; i++)
            g_string_append_c(text, alphabets[(guint8)*next][i % 16]);
    }
    return g_string_free(text, FALSE);
}

static void test_finds_secrets_and_not_their_mention(void)
{
    static const char *const cases[][2] = {
        { PEM("") "\n%64a\n", "a private key" },
        { PEM("OPENSSH ") "\r\n%70a\r\n", "a private key" },
        { "{\"key\": \"" PEM("") "\\n%64a\\n", "a private key" },
        { "key: |\n    " PEM("EC ") "\n    %64a\n", "a private key" },
        { "\"" PEM("RSA ") "\\n\" +\n  \"%64a\\n\"", "a private key" },
        { PEM("RSA ") "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,%32h\n\n%64a",
          "a private key" },
        { "client-key-data: LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk%64a", "a private key" },
        { "AGE-SECRET-KEY-1%58u", "a private key" },
        { "K=sk-ant-api03-%95a", "an Anthropic key" },
        { "sk-proj-%120a", "an OpenAI key" },
        { "https://ghp_%36a@git.test/", "a GitHub token" },
        { "\"one\\ngithub_pat_%22a_%59a\"", "a GitHub token" },
        { "glpat-%20a", "a GitLab token" },
        { "id,secret\nAKIA%16u,%40a", "an AWS access key" },
        { "xoxb-%12d-%13d-%24a", "a Slack token" },
        { "'sk_live_%24a'", "a Stripe key" },
        { "_authToken=npm_%36a", "an npm token" },
        { "AIza%35a", "a Google key" },
        { "key = 'AIza%35a'; c = { authDomain: 'a.test' }", "a Google key" },
        { "hf_%34a", "a Hugging Face token" },
        { "URL=postgres://u:hunter2@db.prod.test/x", "a URL with a password" },
        { "dotenv://:key_%64a@vault.test/", "a URL with a password" },
        { "redis://:%20a@10.1.2.3:6379", "a URL with a password" },
        { "# Netscape HTTP Cookie File\n\n.a.test\tTRUE\t/\tTRUE\t0\tid\t%9a",
          "a browser's cookies" },

        { "{apiKey:\"AIza%35a\",\n authDomain:\"a.test\"}" },
        { "postgres://u:%20a@localhost/x postgres://u:%20a@127.0.0.1 postgres://u:%20a@db:5432" },
        { "a://u:${DB_PW1}@a.test a://u:Password1@a.test a://u:<pw-1234>@a.test "
          "a://u:$PW_123a@a.test" },
        { "a://user:pass@a.test a://u:%20a@db.example.com https://a.test:8080/a1@b.test" },
        { "a format like dotenv://:key_1234@vault.test/" },
        { "header = '# Netscape HTTP Cookie File\n'" },
        { "if line == \"" PEM("RSA ") "\" { return parsePKCS1PrivateKeyWithAVeryLongNameIndeed }" },
        { PEM("") "\n...\n-----END PRIVATE KEY-----\n%64a" },
        { "-----BEGIN CERTIFICATE-----\n%64a" },
        { "-----BEGIN PUBLIC KEY-----\n%64a" },
        { "AKIA%9uEXAMPLE" },
        { "ghp_%4aXXXXXXXX%24a" },
        { "ghp_%20a" },
        { "%8aAKIA%16u" },
        { "task-%48a" },
        { "pk_live_%24a" },
        { "sk-proj-is-the-prefix-of-a-key-that-belongs-to-one-project" },
        { "" },
    };
    g_autoptr(CordonScanner) scanner = cordon_scanner_load(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = fill(cases[i][0]);

        if (g_strcmp0(cordon_scanner_find(scanner, text, strlen(text)), cases[i][1]) != 0)
            g_test_fail_printf("%s", cases[i][0]);
    }
}

/* A file is read in pieces of 128 KiB. */
static void test_finds_a_token_across_pieces(void)
{
    g_autoptr(CordonScanner) scanner = cordon_scanner_load(NULL);
    g_autofree char *token = fill("ghp_%36a");
    const gsize size = 140 * 1024;

    for (gsize at = 123 * 1024; at < 129 * 1024; at += 31) {
        g_autofree char *text = g_strnfill(size, ' ');
        const char *found;

        memcpy(text + at, token, strlen(token) + 1);
        cordon_autofd int fd = cordon_memory_file(text, size);

        g_assert_true(cordon_scanner_read(scanner, fd, 0, size, &found));
        g_assert_nonnull(found);
        g_assert_true(cordon_scanner_read(scanner, fd, 0, at + 10, &found));
        g_assert_null(found);
    }
}

/* They are compiled only when needed, so a mistake would otherwise show late. */
static void test_every_pattern_compiles(void)
{
    static const char *const files[][2] = { { "tokens.txt", "^ +(.+)$" },
                                            { "encrypting.txt", "^(?:word|blob) (.+)$" } };

    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *file = cordon_data_path(files[i][0]), *text = NULL;
        g_autoptr(GRegex) line = g_regex_new(files[i][1], G_REGEX_MULTILINE, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;

        g_assert_true(g_file_get_contents(file, &text, NULL, NULL));
        g_assert_true(g_regex_match(line, text, 0, &match));
        do {
            g_autofree char *pattern = g_match_info_fetch(match, 1);
            g_autoptr(GError) error = NULL;
            g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, &error);

            g_assert_no_error(error);
            g_assert_nonnull(regex);
        } while (g_match_info_next(match, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scanner/secrets-not-mentions", test_finds_secrets_and_not_their_mention);
    g_test_add_func("/scanner/across-pieces", test_finds_a_token_across_pieces);
    g_test_add_func("/scanner/patterns-compile", test_every_pattern_compiles);
    return g_test_run();
}
