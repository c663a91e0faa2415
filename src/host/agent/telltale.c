#include "agent/telltale.h"

#include "base/credential.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>

#define SECRET_WORD \
    "secret|passw|passphrase|api_?key|token(?!s|izer)|(?:^|[_-])(?:pat|pass|dsn)$|[_-]pwd$|^(?-i:" \
    "Pwd|pwd)$"
#define PASSWORD_IN_URL \
    "://[^/\\s:@]*+:[^/\\s@${]++@|(?:^|\\s)(?:-u|--user)[ " \
    "=][\"']?[^\\s:]++:(?!\\d++(?:\\s|$))[^\\s$]"
/* NAME=VALUE, "NAME": "VALUE", NAME: Bearer VALUE and --NAME VALUE. A path or $OTHER is no value.
 */
#define PROSE \
    "\\b(?<!-)(?!(?i:authorization))[A-Za-z]++: ++[A-Za-z]++(?=[\\s\"'.,]|$)(*SKIP)(*FAIL)|"
#define ASSIGNMENT \
    PROSE \
    "(?<![\\w-])(?|(--[\\w-]++) ++|([\\w-]++)[\"']?+ *+[=:] *+)" \
    "(?=[\"']?+(?:(?i:bearer|basic|token) ++)?+([^\\s\"'$/~{`(<>|&;.-][^\\s\"'&;,()]{3,}+))"
/* Twenty letters and digits that change kind as no word does. A commit or a digest is exempt. */
#define RANDOM_WORD \
    "(?:^|[\\s=\"'])[/~$]\\S*+(*SKIP)(*FAIL)|(?:[@#]|sha\\d+:)[0-9a-f]++(*SKIP)(*FAIL)|" \
    "(?<![[:alnum:]])(?=[[:alnum:]]{20})(?:[[:alpha:]]*+\\d++(?=[[:alpha:]])){2}"
#define SETTINGS_NAME "\\.(?:jsonc?|ya?ml|toml|ini|conf|cfg)$"
#define SCRIPT_NAME "\\.(?:(?:ba|z|fi)?sh|py|[cm]?[jt]s|rb|pl|lua|php|awk|jq)$"

static gboolean has(const char *pattern, const char *text, GRegexCompileFlags flags)
{
    return g_regex_match_simple(pattern, text, flags | G_REGEX_RAW, 0);
}

gboolean cordon_telltale_name(const char *name)
{
    return cordon_credential_is_named(name) || has(SECRET_WORD, name, G_REGEX_CASELESS);
}

static gboolean assigns(const char *text, const char *value_pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(ASSIGNMENT, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) wanted = g_regex_new(value_pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1), *value = g_match_info_fetch(match, 2);

        if (g_regex_match(wanted, value, 0, NULL) && cordon_telltale_name(name))
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_telltale_in_text(const char *text)
{
    return has(PASSWORD_IN_URL, text, 0) ||
           assigns(text, "^(?!(?i:true|false|bearer|basic|token)$)");
}

gboolean cordon_telltale_in_value(const char *text)
{
    return cordon_telltale_in_text(text) || has(RANDOM_WORD, text, 0);
}

gboolean cordon_telltale_in_file(const char *path, const char *text)
{
    const char *end = has("^(?:\\xef\\xbb\\xbf)?---", text, 0) ? strstr(text, "\n---") : NULL;
    g_autofree char *front_matter = g_strndup(text, end != NULL ? end - text : 0);
    gboolean whole = has(SETTINGS_NAME, path, 0) || cordon_is_script(path);

    return assigns(whole ? text : front_matter, RANDOM_WORD);
}

gboolean cordon_is_script(const char *path)
{
    cordon_autofd int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                               ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                               : -1;
    char start[2];

    return fd >= 0 && (has(SCRIPT_NAME, path, 0) ||
                       (cordon_read_full(fd, start, 2) == 2 && memcmp(start, "#!", 2) == 0));
}
