/*
 * A rule is "[METHODS ]HOST[:PORT][/PATH]" or "tcp:HOST:PORT".
 *
 * Paths are compared as sent, and the gateway forwards them as sent. Servers differ in how they
 * decode and fold a path, so none is imitated: a path that any of them could read as leading
 * elsewhere simply matches no rule that has a path.
 */
#include "policy/rule.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

enum {
    RULE_MAX = 2048,
    NAME_MAX_LENGTH = 253,
    LABEL_MAX = 63,
    DECODE_ROUNDS = 3
};

static const char *const known_methods[] = {
    "GET",      "HEAD",      "POST",  "PUT",  "PATCH", "DELETE", "OPTIONS", CORDON_METHOD_WEBSOCKET,
    "PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE",  "LOCK",   "UNLOCK",  "REPORT",
    "SEARCH",   NULL,
};

/* Resolvers read "1.2.3.4", "2130706433" and "0x7f.1" as addresses; the last label tells. */
static gboolean is_numeric(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *last = dot ? dot + 1 : name;

    if (g_str_has_prefix(last, "0x"))
        return last[2 + strspn(last + 2, "0123456789abcdef")] == '\0';
    return *last && last[strspn(last, "0123456789")] == '\0';
}

char *cordon_host_normalize(const char *name)
{
    g_autofree char *host = g_ascii_strdown(name, -1);
    gsize length = strlen(host), label = 0;

    if (length > 0 && host[length - 1] == '.')
        host[--length] = '\0';
    for (gsize i = 0; i < length; i++) {
        if (host[i] == '.' && label > 0)
            label = 0;
        else if (++label > LABEL_MAX || !(g_ascii_isalnum(host[i]) || strchr("-_", host[i])))
            return NULL;
    }
    if (label == 0 || length > NAME_MAX_LENGTH || host[0] == '-' || is_numeric(host))
        return NULL;
    return g_steal_pointer(&host);
}

gboolean cordon_port_parse(const char *text, guint16 *port, GError **error)
{
    guint64 number;

    if (!g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT16, &number, NULL))
        return cordon_fail(error, "a port is a number from 1 to 65535");
    *port = (guint16)number;
    return TRUE;
}

gboolean cordon_endpoint_split(const char *text, char **host, guint16 *port, GError **error)
{
    gboolean bracketed = text[0] == '[';
    const char *start = text + bracketed;
    gsize length = strcspn(start, bracketed ? "]" : ":");
    const char *rest = start + length;

    if ((bracketed && *rest++ != ']') || (*rest && (*rest != ':' || strchr(rest + 1, ':'))))
        return cordon_fail(error, "expected HOST or HOST:PORT, with an IPv6 address in brackets");
    *port = 0;
    if (*rest && !cordon_port_parse(rest + 1, port, error))
        return FALSE;
    *host = g_strndup(start, length);
    return TRUE;
}

static gboolean parse_methods(CordonRule *rule, const char *text, GError **error)
{
    g_autofree char *upper = g_ascii_strup(text, -1);
    g_auto(GStrv) words = g_strsplit_set(upper, ", \t", -1);
    g_autoptr(GStrvBuilder) methods = g_strv_builder_new();

    for (gsize i = 0; words[i]; i++) {
        if (!*words[i])
            continue;
        if (!g_strv_contains(known_methods, words[i]))
            return cordon_fail(error, "only methods such as GET,POST may stand before the host; "
                                      "give each host a rule of its own");
        g_strv_builder_add(methods, words[i]);
    }
    rule->methods = g_strv_builder_end(methods);
    return rule->methods[0] || cordon_fail(error, "expected a method before the host");
}

/* Curly quotes and the like would be encoded too, as a name that nobody has. */
static char *to_ascii(const char *name)
{
    if (!g_utf8_validate(name, -1, NULL))
        return NULL;
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (character > 0x7f && !g_unichar_isalnum(character) && !g_unichar_ismark(character))
            return NULL;
    }
    return g_hostname_to_ascii(name);
}

static gboolean parse_host(CordonRule *rule, const char *name, GError **error)
{
    rule->wildcard = g_str_has_prefix(name, "*.");
    if (rule->wildcard)
        name += 2;
    if (strchr(name, '*'))
        return cordon_fail(error, "a star may only lead a domain, as in *.example.com");
    if (strchr(name, ':') || is_numeric(name))
        return cordon_fail(error, "rules name hosts, not addresses; grant a name and add "
                                  "--resolve NAME:PORT=ADDRESS:PORT, or use --host-port");

    g_autofree char *ascii = to_ascii(name);
    rule->host = ascii ? cordon_host_normalize(ascii) : NULL;
    if (!rule->host)
        return cordon_fail(error, "not a host name; write one name, with no curly quotes, "
                                  "backslashes or other signs");
    if (g_str_equal(rule->host, "localhost"))
        return cordon_fail(error, "use --host-port PORT for a service on this machine");

    g_autofree char *upper = g_ascii_strup(rule->host, -1);
    if (!rule->wildcard && g_strv_contains(known_methods, upper))
        return cordon_fail(error, "a method needs a host; quote a rule that holds a comma or "
                                  "a space, as in 'GET,POST host/path/*'");
    return TRUE;
}

/* Returns: FALSE for a stray percent sign. */
static gboolean percent_decode(GString *text)
{
    gboolean clean = TRUE;
    gsize out = 0;

    for (gsize i = 0; i < text->len; i++) {
        const char *at = text->str + i;
        char byte = *at;

        if (byte == '%' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])) {
            byte = (char)(g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2]));
            i += 2;
        } else if (byte == '%') {
            clean = FALSE;
        }
        text->str[out++] = byte;
    }
    g_string_truncate(text, out);
    return clean;
}

/* Some servers drop ";parameters", or trailing dots and spaces, before they fold a segment. */
static gboolean has_dot_segment(const char *path)
{
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        gsize run = strspn(slash + 1, ". ");
        char next = slash[1 + run];

        if (memchr(slash + 1, '.', run) && (next == '\0' || next == '/' || next == ';'))
            return TRUE;
    }
    return FALSE;
}

static gboolean path_is_plain(const char *path)
{
    g_autoptr(GString) text = g_string_new(path);
    gsize before;
    int rounds = 0;

    if (path[0] != '/' || !percent_decode(text))
        return FALSE;
    do {
        before = text->len;
        percent_decode(text);
    } while (text->len != before && ++rounds < DECODE_ROUNDS);
    if (text->len != before || !g_utf8_validate_len(text->str, text->len, NULL))
        return FALSE;

    /* Compatibility forms turn full-width dots and slashes into plain ones. */
    g_autofree char *folded = g_utf8_normalize(text->str, -1, G_NORMALIZE_NFKC);
    for (const char *p = folded; *p; p++) {
        if (g_ascii_iscntrl(*p) || strchr("\\?#", *p))
            return FALSE;
    }
    return !has_dot_segment(folded);
}

static gboolean parse_path(CordonRule *rule, const char *path, gboolean pasted, GError **error)
{
    if (!rule->methods && g_str_equal(path, "/"))
        return TRUE;
    if (strpbrk(path, "?#"))
        return cordon_fail(error, "a rule cannot match a query or a fragment; end it at the path");
    if (pasted && !rule->methods && !strchr(path, '*'))
        return cordon_fail(error,
                           "this is a URL; write %s for the whole host, or "
                           "'GET %s/PATH/*' for a part of it",
                           rule->host, rule->host);
    if (!g_str_is_ascii(path) || !path_is_plain(path))
        return cordon_fail(error, "write the path as it is sent: percent-encoded, with no '..'");
    rule->path = g_strdup(path);
    return TRUE;
}

static gboolean skip_prefix(const char **text, const char *prefix)
{
    if (g_ascii_strncasecmp(*text, prefix, strlen(prefix)) != 0)
        return FALSE;
    *text += strlen(prefix);
    return TRUE;
}

static gboolean parse_destination(CordonRule *rule, const char *text, GError **error)
{
    gboolean pasted = skip_prefix(&text, "https://") || skip_prefix(&text, "http://");

    rule->tcp = !pasted && (skip_prefix(&text, "tcp://") || skip_prefix(&text, "tcp:"));

    g_autofree char *endpoint = g_strndup(text, strcspn(text, "/"));
    const char *path = text + strlen(endpoint);
    g_autofree char *name = NULL;

    if (strchr(endpoint, '@') || (g_str_has_suffix(endpoint, ":") && g_str_has_prefix(path, "//")))
        return cordon_fail(error, "write the host alone, with no user or scheme; SSH and other "
                                  "protocols are granted by tcp:HOST:PORT");
    if (!cordon_endpoint_split(endpoint, &name, &rule->port, error) ||
        !parse_host(rule, name, error))
        return FALSE;
    if (rule->tcp && (!rule->port || rule->methods || *path))
        return cordon_fail(error, "expected tcp:HOST:PORT, with no method or path");
    if (!rule->tcp && !rule->wildcard && rule->port && g_str_equal(rule->host, "tcp"))
        return cordon_fail(error, "expected tcp:HOST:PORT");
    return !*path || parse_path(rule, path, pasted, error);
}

static char *spell(const CordonRule *rule)
{
    GString *text = g_string_new(rule->tcp ? "tcp:" : "");

    for (gsize i = 0; rule->methods && rule->methods[i]; i++)
        g_string_append_printf(text, "%s%c", rule->methods[i], rule->methods[i + 1] ? ',' : ' ');
    g_string_append_printf(text, "%s%s", rule->wildcard ? "*." : "", rule->host);
    if (rule->port)
        g_string_append_printf(text, ":%u", rule->port);
    g_string_append(text, rule->path ? rule->path : "");
    return g_string_free(text, FALSE);
}

static gboolean parse(CordonRule *rule, char *text, GError **error)
{
    char *destination = text + strlen(text);

    if (destination - text > RULE_MAX)
        return cordon_fail(error, "longer than %d bytes", RULE_MAX);
    while (destination > text && !g_ascii_isspace(destination[-1]))
        destination--;
    if (destination > text) {
        destination[-1] = '\0';
        if (!parse_methods(rule, text, error))
            return FALSE;
    }
    if (!parse_destination(rule, destination, error))
        return FALSE;
    /* The stored spelling must parse again, and a name grows when it is made ASCII. */
    rule->text = spell(rule);
    return strlen(rule->text) <= RULE_MAX || cordon_fail(error, "longer than %d bytes", RULE_MAX);
}

CordonRule *cordon_rule_parse(const char *text, GError **error)
{
    g_autoptr(CordonRule) rule = g_new0(CordonRule, 1);
    g_autofree char *copy = g_strstrip(g_strdup(text));

    if (!parse(rule, copy, error)) {
        g_autofree char *shown = cordon_text_escape(text);
        g_prefix_error(error, "rule \"%s\": ", shown);
        return NULL;
    }
    return g_steal_pointer(&rule);
}

void cordon_rule_free(CordonRule *rule)
{
    g_free(rule->text);
    g_free(rule->host);
    g_strfreev(rule->methods);
    g_free(rule->path);
    g_free(rule);
}

gboolean cordon_rule_matches_name(const CordonRule *rule, const char *host)
{
    gsize length = strlen(host), suffix = strlen(rule->host);

    if (!rule->wildcard)
        return g_str_equal(host, rule->host);
    return length > suffix + 1 && host[length - suffix - 1] == '.' &&
           g_str_has_suffix(host, rule->host);
}

gboolean cordon_rule_matches_endpoint(const CordonRule *rule, const char *host, guint16 port)
{
    return cordon_rule_matches_name(rule, host) &&
           (rule->port ? port == rule->port : port == 80 || port == 443);
}

static gboolean starts_with_separator(const char *path)
{
    return *path == '/' || g_ascii_strncasecmp(path, "%2f", 3) == 0 ||
           g_ascii_strncasecmp(path, "%25", 3) == 0;
}

/* Only the latest star is ever retried, so a hostile path costs no exponential time. */
static gboolean path_matches(const char *pattern, const char *path)
{
    const char *star = NULL, *retry = NULL;

    for (;;) {
        if (*pattern == '*') {
            if (!pattern[1])
                return TRUE;
            star = ++pattern;
            retry = path;
        } else if (*pattern == *path) {
            if (!*path)
                return TRUE;
            pattern++;
            path++;
        } else if (star && *retry && !starts_with_separator(retry)) {
            pattern = star;
            path = ++retry;
        } else {
            return FALSE;
        }
    }
}

static gboolean method_matches(const CordonRule *rule, const char *method)
{
    const char *const *methods = (const char *const *)rule->methods;

    return !methods || g_strv_contains(methods, method) ||
           (g_str_equal(method, "HEAD") && g_strv_contains(methods, "GET"));
}

gboolean cordon_rule_matches_request(const CordonRule *rule, const char *method, const char *target)
{
    if (rule->tcp || !method_matches(rule, method))
        return FALSE;
    if (!rule->path)
        return TRUE;

    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    return path_matches(rule->path, path) && path_is_plain(path);
}

/* Returns: @path as the most lenient server might read it, ending in a slash. */
static char *loosen(const char *path)
{
    g_autoptr(GString) text = g_string_new(path);

    for (int round = 0; round <= DECODE_ROUNDS; round++)
        percent_decode(text);

    g_autofree char *folded = g_utf8_normalize(text->str, -1, G_NORMALIZE_NFKC);
    g_auto(GStrv) segments = g_strsplit(folded, "/", -1);
    GString *loose = g_string_new("/");
    for (gsize i = 0; segments[i]; i++) {
        gsize length = strcspn(segments[i], ";");

        while (length > 0 && strchr(". ", segments[i][length - 1]))
            length--;
        if (length > 0)
            g_string_append_printf(loose, "%.*s/", (int)length, segments[i]);
    }
    return g_string_free(g_string_ascii_down(loose), FALSE);
}

gboolean cordon_rule_may_match_request(const CordonRule *rule, const char *method,
                                       const char *target)
{
    g_autofree char *upper = g_ascii_strup(method, -1);
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));

    if (!method_matches(rule, upper) &&
        !(g_str_equal(upper, CORDON_METHOD_WEBSOCKET) && method_matches(rule, "GET")))
        return FALSE;
    if (!rule->path || !path_is_plain(path) || path_matches(rule->path, path))
        return TRUE;

    g_autofree char *start = loosen(rule->path), *loose = loosen(path);
    if (g_str_has_suffix(start, "*/"))
        start[strlen(start) - 2] = '\0';

    g_autofree char *pattern = g_strconcat(start, "*", NULL);
    return path_matches(pattern, loose);
}

gboolean cordon_rule_can_write(const CordonRule *rule)
{
    static const char *const reading[] = { "GET", "HEAD", "OPTIONS", NULL };

    if (!rule->methods)
        return TRUE;
    /* A POST, but GitHub stores nothing of it. Another host could, whatever the path is called. */
    if (g_str_equal(rule->text, CORDON_RULE_GITHUB_FETCH))
        return FALSE;
    for (gsize i = 0; rule->methods[i]; i++) {
        if (!g_strv_contains(reading, rule->methods[i]))
            return TRUE;
    }
    return FALSE;
}

char *cordon_rule_suggest(const char *host, guint16 port, gboolean tcp, const char *method,
                          const char *target)
{
    /* The guest chose the path, and the user will paste this into a shell. */
    static const char harmless[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._~%:@+,=-";
    const char *methods[] = { method, NULL };
    g_autofree char *path = target ? g_strndup(target, strcspn(target, "?")) : NULL;
    CordonRule rule = { .host = (char *)host, .port = port, .tcp = tcp };

    if (!tcp && (port == 80 || port == 443))
        rule.port = 0;
    if (!tcp && method && g_strv_contains(known_methods, method)) {
        rule.methods = (char **)methods;
        if (path && strlen(path) < 256 && !path[strspn(path, harmless)] && path_is_plain(path))
            rule.path = path;
    }
    return spell(&rule);
}
