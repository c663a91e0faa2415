#include "discover/redact.h"

#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/process.h"

#define STAND_IN "REDACTED"
#define SEPARATORS " \t\r\n\"'`\\;&|()<>=,[]{}"
#define ALPHANUMERIC G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS
#define RANDOM_LENGTH_MIN 16
#define SUFFIX_LENGTH_MAX 4

static gboolean ends_in_one_of(const char *word, const char *const *ends)
{
    g_autofree char *lower = g_ascii_strdown(word, -1);

    for (; *ends != NULL; ends++) {
        if (g_str_has_suffix(lower, *ends))
            return TRUE;
    }
    return FALSE;
}

static gboolean names_secret(const char *word)
{
    return ends_in_one_of(word, CORDON_STRV("token", "pass", "password", "passwd", "passphrase",
                                            "secret", "key", "auth", "cookie", "header"));
}

static gboolean exists(const char *root, const char *path)
{
    g_autofree char *full = g_build_filename(root, path, NULL);
    struct stat status;

    return lstat(full, &status) == 0;
}

/* A variable before the first slash may stand for the work tree. */
static gboolean is_in_work_tree(const char *word, const char *root)
{
    const char *slash = strchr(word, '/');

    return cordon_path_is_within(word, root) || exists(root, word) ||
           (*word == '$' && slash != NULL && exists(root, slash));
}

/* A guest may yet make the file. */
static gboolean is_file_name(const char *word)
{
    const char *dot = strrchr(word, '.');

    return dot != NULL && dot[1] != '\0' && strlen(dot + 1) <= SUFFIX_LENGTH_MAX &&
           dot[1 + strspn(dot + 1, G_CSET_a_2_z)] == '\0' && strpbrk(word, ":@") == NULL;
}

/* Whether it has a long run of letters and digits, with some of each, or with mixed cases. */
static gboolean looks_random(const char *text)
{
    for (gsize length; *text != '\0'; text += length + (text[length] != '\0')) {
        length = strspn(text, ALPHANUMERIC);

        gsize digits = 0, capitals = 0;
        for (gsize i = 0; i < length; i++) {
            digits += g_ascii_isdigit(text[i]);
            capitals += g_ascii_isupper(text[i]);
        }
        if (length >= RANDOM_LENGTH_MIN &&
            (digits > 0 || (capitals > length / 4 && capitals < length)))
            return TRUE;
    }
    return FALSE;
}

/* A part at a time, since the end of /nix/store/HASH-make/bin/make still says what runs. */
static void append_parts(GString *out, const char *word)
{
    g_auto(GStrv) parts = g_strsplit(word, "/", -1);

    for (guint i = 0; parts[i] != NULL; i++) {
        const char *at = strrchr(parts[i], '@');
        gboolean is_host = i >= 2 && *parts[i - 1] == '\0' && g_str_has_suffix(parts[i - 2], ":");
        const char *part = is_host && at != NULL ? at + 1 : parts[i];

        g_string_append(out, i > 0 ? "/" : "");
        g_string_append(out, looks_random(part) ? STAND_IN : part);
    }
}

static void append_word(GString *out, const char *word, gboolean announced, const char *root)
{
    if (is_file_name(word) || is_in_work_tree(word, root))
        g_string_append(out, word);
    else if (announced && *word != '$')
        g_string_append(out, STAND_IN);
    else
        append_parts(out, word);
}

/* Returns: how many of the words after @word, which @end follows, make up a credential. */
static guint count_announced(const char *word, char end)
{
    g_autofree char *name = g_strndup(word, strlen(word) - g_str_has_suffix(word, ":"));

    if (ends_in_one_of(word, CORDON_STRV("authorization:")))
        return 2;
    if (g_str_has_prefix(word, "--no-"))
        return 0;
    return names_secret(name) && (end == '=' || *word == '-' || !g_str_equal(name, word));
}

static gboolean is_empty_value(const char *value)
{
    if (g_str_has_prefix(value, "\"\"") || g_str_has_prefix(value, "''"))
        value += 2;
    return g_ascii_isspace(*value);
}

char *cordon_redact_script(const char *text, const char *root)
{
    GString *out = g_string_new(NULL);
    guint announced = 0;

    for (const char *c = text; *c != '\0'; c++) {
        g_autofree char *word = g_strndup(c, strcspn(c, SEPARATORS));

        c += strlen(word);
        if (*word != '\0') {
            append_word(out, word, announced > 0, root);
            announced = announced > 0 ? announced - 1 : count_announced(word, *c);
        }
        if (*c == '\0')
            break;
        g_string_append_c(out, *c);
        /* A command follows these, and `TOKEN= make` too. */
        if (strchr(";&|(`\n", *c) != NULL || (*c == '=' && is_empty_value(c + 1)))
            announced = 0;
    }
    return g_string_free(out, FALSE);
}

char *cordon_redact_value(const char *key, const char *value, const char *root)
{
    /* After "alias." and "pager." comes the name of a command. */
    gboolean is_command = g_str_has_prefix(key, "alias.") || g_str_has_prefix(key, "pager.") ||
                          g_str_has_suffix(key, ".askpass");

    if (!is_command && names_secret(key) && !is_in_work_tree(value, root))
        return g_strdup(STAND_IN);
    return cordon_redact_script(value, root);
}

char *cordon_redact_key(const char *key)
{
    GString *out = g_string_new(NULL);

    append_parts(out, key);
    return g_string_free(out, FALSE);
}
