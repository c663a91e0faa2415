#include "policy/mirror.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"
#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

enum {
    MIRRORS_MAX = 64,
    URL_MAX = 512,
    FILE_MAX = 1 << 20,
    USER_MAX = 19 /* as much as the gateway lets stand beside a placeholder */
};

static void mirror_free(CordonMirror *mirror)
{
    g_free(mirror->url);
    g_free(mirror->host);
    g_free(mirror->name);
    g_free(mirror->covers);
    g_free(mirror->user);
    g_free(mirror->login);
    g_free(mirror);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMirror, mirror_free)

CordonMirrors *cordon_mirrors_new(const char *tool)
{
    CordonMirrors *mirrors = g_new0(CordonMirrors, 1);

    mirrors->tool = g_intern_string(tool);
    mirrors->list = g_ptr_array_new_with_free_func((GDestroyNotify)mirror_free);
    mirrors->notes = g_ptr_array_new_with_free_func(g_free);
    mirrors->settings = g_new0(char *, 1);
    return mirrors;
}

void cordon_mirrors_free(CordonMirrors *mirrors)
{
    g_ptr_array_unref(mirrors->list);
    g_ptr_array_unref(mirrors->notes);
    g_strfreev(mirrors->settings);
    g_free(mirrors);
}

void cordon_mirrors_note(CordonMirrors *mirrors, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(mirrors->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static gboolean is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

char *cordon_mirror_base(const char *url)
{
    return g_strndup(url, strlen(url) - g_str_has_suffix(url, "/"));
}

const char *cordon_mirror_url_path(const CordonMirror *mirror)
{
    return strchr(strstr(mirror->url, "://") + strlen("://"), '/');
}

char *cordon_mirror_rule(const CordonMirror *mirror, gboolean narrow)
{
    GString *rule = g_string_new("GET ");

    g_string_append(rule, mirror->host);
    if (mirror->port != 80 && mirror->port != 443)
        g_string_append_printf(rule, ":%u", mirror->port);
    if (narrow)
        g_string_append_printf(rule, "%s*", cordon_mirror_url_path(mirror));
    return g_string_free(rule, FALSE);
}

void cordon_mirror_set_user(CordonMirror *mirror, const char *user)
{
    g_clear_pointer(&mirror->user, g_free);
    if (user && is_made_of(user, LETTERS "._@+-") &&
        (strlen(user) <= USER_MAX || strchr(user, '@')))
        mirror->user = g_strdup(user);
}

/* npm, Yarn and Maven each have their spelling. @data gathers the values that may be tokens. */
static gboolean expand_one(const GMatchInfo *match, GString *result, gpointer data)
{
    g_autofree char *name = g_match_info_fetch(match, 1), *usual = g_match_info_fetch(match, 2);
    g_autofree char *whole = g_match_info_fetch(match, 0);
    const char *value = cordon_mirrors_variable(name);

    if (value && g_regex_match_simple("TOKEN|KEY|SECRET|PASS|AUTH", name, G_REGEX_CASELESS, 0))
        g_ptr_array_add(data, (gpointer)value);
    g_string_append(result, value ? value : usual && *usual ? usual : whole);
    return FALSE;
}

static char *expand(const char *text, GPtrArray *tokens)
{
    g_autoptr(GRegex) variable =
        g_regex_new("\\$\\{(?:env\\.)?(\\w+)(?:\\?|:?-([^}]*))?\\}", G_REGEX_RAW, 0, NULL);

    return g_strstrip(g_regex_replace_eval(variable, text, -1, 0, 0, expand_one, tokens, NULL));
}

/* By hand, since people leave an "@" or a "#" in a login unescaped, and their tools accept it. */
static void cut_login(CordonMirror *mirror, char *url)
{
    char *start = strstr(url, "://") + strlen("://");
    char *at = g_strrstr_len(start, (gssize)strcspn(start, "/"), "@");

    if (!at)
        return;
    *at = '\0';

    g_auto(GStrv) login = g_strsplit(start, ":", 2);
    g_autofree char *user = login[0] && login[1] ? g_uri_unescape_string(login[0], NULL) : NULL;

    mirror->has_login = TRUE;
    mirror->login = g_strdup(start);
    cordon_mirror_set_user(mirror, user);
    memmove(start, at + 1, strlen(at + 1) + 1);
}

/* Returns: NULL, or what is wrong with @url, which is changed. */
static const char *read_url(CordonMirror *mirror, char *url, const GPtrArray *tokens)
{
    if (!g_regex_match_simple("^https?://", url, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return "is not an http or https URL";
    cut_login(mirror, url);
    if (strstr(url, "${"))
        return "uses a variable that is not set";
    /* What stands before the "/" would pass for the host, and the rest for a path. */
    if (g_regex_match_simple("^[^?#]*@[\\w-]+\\.[A-Za-z0-9-]*[A-Za-z]", url, G_REGEX_RAW, 0))
        return "is not a well-formed URL: write a \"/\" in its login as %2F";
    url[strcspn(url, "?#")] = '\0';
    for (guint i = 0; i < tokens->len; i++) {
        if (strstr(url, tokens->pdata[i]))
            return "has a token in its path, which would reach the guest";
    }

    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || strlen(url) > URL_MAX || !is_made_of(g_uri_get_host(uri), LETTERS "._:-"))
        return "is not a well-formed URL";

    g_autofree char *path = g_uri_escape_string(g_uri_get_path(uri), "/%@:+=", FALSE);
    int port = g_uri_get_port(uri);

    mirror->tls = g_str_equal(g_uri_get_scheme(uri), "https");
    mirror->host = g_ascii_strdown(g_uri_get_host(uri), -1);
    mirror->port = (guint16)(port > 0 ? port : mirror->tls ? 443 : 80);
    mirror->url = g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, mirror->host,
                             mirror->port == (mirror->tls ? 443 : 80) ? -1 : port,
                             *path ? path : "/", NULL, NULL);
    return NULL;
}

static gboolean overrides(const CordonMirror *known, const CordonMirror *mirror)
{
    if (known->role != mirror->role)
        return FALSE;
    if (mirror->role == CORDON_MIRROR_MAIN)
        return g_str_equal(known->client, mirror->client);
    return mirror->role == CORDON_MIRROR_NAMED && mirror->name
               ? g_strcmp0(known->name, mirror->name) == 0
               : g_strcmp0(known->url, mirror->url) == 0;
}

CordonMirror *cordon_mirrors_add(CordonMirrors *mirrors, const char *client, CordonMirrorRole role,
                                 const char *name, const char *url)
{
    if (!url || !*url || mirrors->list->len == MIRRORS_MAX)
        return NULL;

    g_autoptr(CordonMirror) mirror = g_new0(CordonMirror, 1);
    g_autoptr(GPtrArray) tokens = g_ptr_array_new();
    g_autofree char *expanded = expand(url, tokens);
    const char *fault = read_url(mirror, expanded, tokens);

    mirror->role = role;
    mirror->client = client;
    mirror->name = name ? g_strcanon(g_strdup(name), LETTERS "._~-", '-') : NULL;
    for (guint i = 0; i < mirrors->list->len; i++) {
        if (overrides(mirrors->list->pdata[i], mirror))
            return NULL;
    }
    if (fault) {
        cordon_mirrors_note(mirrors, "a registry in your settings for %s, as it %s", client, fault);
        return NULL;
    }
    g_ptr_array_add(mirrors->list, mirror);
    return g_steal_pointer(&mirror);
}

const CordonMirror *cordon_mirrors_main(const CordonMirrors *mirrors, const char *client)
{
    const CordonMirror *found = NULL;

    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (mirror->role == CORDON_MIRROR_MAIN && (!found || !g_strcmp0(mirror->client, client)))
            found = mirror;
    }
    return found;
}

char *cordon_mirrors_read(CordonMirrors *mirrors, const char *path)
{
    /* It would lead into the project. An empty entry in XDG_CONFIG_DIRS is enough to make one. */
    if (!g_path_is_absolute(path))
        return NULL;

    cordon_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) bytes = fd < 0 ? NULL : cordon_read_all(fd, FILE_MAX);

    if (!bytes) {
        if (errno != ENOENT && errno != ENOTDIR)
            cordon_mirrors_note(mirrors, "%s: %s", path, g_strerror(errno));
        return NULL;
    }

    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);
    if (size > 0 && memchr(text, '\0', size)) {
        cordon_mirrors_note(mirrors, "%s: it is not UTF-8 text; save it as that", path);
        return NULL;
    }
    return size == 0
               ? NULL
               : g_utf8_make_valid(text + (g_str_has_prefix(text, BOM) ? strlen(BOM) : 0), -1);
}

void cordon_mirrors_read_netrc(CordonMirrors *mirrors)
{
    g_autofree char *path = cordon_mirrors_path("NETRC", ".netrc");
    g_autofree char *text = mirrors->list->len > 0 ? cordon_mirrors_read(mirrors, path) : NULL;

    for (guint i = 0; text && i < mirrors->list->len; i++) {
        CordonMirror *mirror = mirrors->list->pdata[i];
        g_autofree char *pattern = g_strdup_printf(
            "#[^\\n]*(*SKIP)(*FAIL)|\\bmachine\\s+\\Q%s\\E\\s+(?:password\\s+\\S+\\s+)?"
            "login\\s+\"?([^\\s\"]+)",
            mirror->host);
        g_auto(GStrv) parts = g_regex_split_simple(pattern, text, G_REGEX_CASELESS, 0);

        if (!mirror->has_login && g_strv_length(parts) > 1) {
            mirror->has_login = TRUE;
            cordon_mirror_set_user(mirror, parts[1]);
        }
    }
}

const char *cordon_mirrors_variable(const char *name)
{
    const char *value = g_getenv(name);

    return value && *value ? value : NULL;
}

char *cordon_mirrors_path(const char *variable, const char *name)
{
    const char *path = cordon_mirrors_variable(variable);

    /* A relative path would lead into the project. */
    if (path && g_path_is_absolute(path))
        return g_strdup(path);
    return g_build_filename(g_get_home_dir(),
                            path && g_str_has_prefix(path, "~/") ? path + 2 : name, NULL);
}

static void file_free(gpointer data)
{
    CordonGuestFile *file = data;

    g_string_free(file->text, TRUE);
    g_free(file);
}

GPtrArray *cordon_guest_files_new(void)
{
    return g_ptr_array_new_with_free_func(file_free);
}

GString *cordon_guest_file(GPtrArray *files, const char *path)
{
    for (guint i = 0; i < files->len; i++) {
        const CordonGuestFile *file = files->pdata[i];

        if (g_str_equal(file->path, path))
            return file->text;
    }

    CordonGuestFile file = { path, g_string_new(NULL) };
    g_ptr_array_add(files, g_memdup2(&file, sizeof file));
    return file.text;
}

void cordon_guest_files_add_netrc(GPtrArray *files, const CordonMirror *mirror)
{
    if (mirror->secret)
        g_string_append_printf(cordon_guest_file(files, "~/.netrc"),
                               "machine %s login %s password " CORDON_SECRET_FORMAT "\n",
                               mirror->host, mirror->user ? mirror->user : "__token__",
                               mirror->secret);
}
