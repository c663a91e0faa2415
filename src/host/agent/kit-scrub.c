#include "agent/kit-scrub.h"

#include "agent/keys.h"
#include "agent/telltale.h"
#include "base/credential.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

/* These describe the host, and the guest has its own. */
#define HOST_VARIABLE \
    "^(?:(?i:(?:https?|all|no)_proxy)|PATH|HOME|SHELL|TMPDIR|SSH_AUTH_SOCK|XDG_\\w+|" \
    "NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR)|\\w+_CA_BUNDLE)$"
#define WITHHELD "withheld"

typedef struct {
    const CordonKitSheet *sheet;
    GHashTable *exempt;
} Scrub;

gboolean cordon_sheet_leave(const CordonKitSheet *sheet, const char *key, const char *format, ...)
{
    g_autofree char *file = cordon_kit_show(sheet->kit, sheet->source.path);
    va_list args;

    va_start(args, format);
    g_autofree char *why = g_strdup_vprintf(format, args);
    va_end(args);
    cordon_kit_note(sheet->kit, "%s in %s: %s", key, file, why);
    return FALSE;
}

static gboolean has_token(const CordonKitSheet *sheet, const char *text)
{
    return cordon_scanner_find(sheet->kit->scanner, text, strlen(text)) != NULL;
}

gboolean cordon_sheet_is_telltale(const CordonKitSheet *sheet, const char *text)
{
    return has_token(sheet, text) || cordon_telltale_in_value(text);
}

/* Returns: the first variable that @text refers to, or NULL. */
static char *referred(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(CORDON_VARIABLE_REFERENCE, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static gboolean refers_to_secret(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(CORDON_VARIABLE_REFERENCE, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *variable = g_match_info_fetch(match, 1);

        if (cordon_telltale_name(variable))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_only_a_reference(const char *text)
{
    return strstr(text, ":-") == NULL &&
           g_regex_match_simple("^" CORDON_VARIABLE_REFERENCE "$", text, 0, 0);
}

gboolean cordon_sheet_is_secret(const CordonKitSheet *sheet, const char *name, const char *value)
{
    if (g_regex_match_simple("^(?:[01]?|true|false)$", value, G_REGEX_CASELESS, 0))
        return FALSE;
    return cordon_telltale_name(name) || cordon_sheet_is_telltale(sheet, value) ||
           refers_to_secret(value) || g_regex_match_simple(CORDON_FILE_REFERENCE, value, 0, 0);
}

/* Returns: what the guest has in @variable, by --secret or -e, as a setting; or NULL. */
static json_t *granted(CordonKit *kit, const char *variable)
{
    const char *passed = g_environ_getenv((char **)kit->policy->env->pdata, variable);

    for (guint i = 0; i < kit->policy->secrets->len; i++) {
        if (g_str_equal(((CordonSecret *)kit->policy->secrets->pdata[i])->name, variable))
            return cordon_kit_blank(kit, "", variable);
    }
    return passed != NULL ? json_string(passed) : NULL;
}

static gboolean keep_path(const CordonKitSheet *sheet, json_t *value, const char *key)
{
    g_autofree char *path = cordon_kit_expand(sheet->kit, json_string_value(value));
    g_autofree char *real = path != NULL ? realpath(path, NULL) : NULL;

    if (real == NULL || !cordon_path_is_within(real, sheet->kit->home))
        return TRUE;
    if (cordon_kit_is_shared(sheet->kit, real))
        return json_string_set(value, real) == 0;
    cordon_sheet_leave(sheet, key, "it is a path on the host; share its folder with --ro");
    return !sheet->source.is_own;
}

/* Agents hand a server only some of their own variables, so a granted one is spelled out. */
static void scrub_variables(const CordonKitSheet *sheet, json_t *variables, const char *parent)
{
    const char *name;
    json_t *value;
    void *next;

    json_object_foreach_safe (variables, next, name, value) {
        g_autofree char *key = g_strconcat(parent, ".", name, NULL);
        g_autofree char *number = json_is_number(value) ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
        const char *text = json_is_string(value) ? json_string_value(value) : number;
        gboolean keep = !g_regex_match_simple(HOST_VARIABLE, name, 0, 0);

        if (keep && text != NULL && cordon_sheet_is_secret(sheet, name, text)) {
            g_autofree char *variable = is_only_a_reference(text) ? referred(text) : g_strdup(name);

            keep = json_object_set_new(variables, name, granted(sheet->kit, variable)) == 0 ||
                   cordon_sheet_leave(sheet, key,
                                      "it looks like a credential; export it and add --secret "
                                      "%s@HOST, or -e %s if the guest may know it",
                                      variable, variable);
        } else if (keep && json_is_string(value)) {
            keep = keep_path(sheet, value, key);
        }
        if (!keep)
            json_object_del(variables, name);
    }
}

void cordon_sheet_scrub_words(const CordonKitSheet *sheet, json_t *words, const char *key)
{
    const char *before = "";
    json_t *word;
    gsize i;

    json_array_foreach (words, i, word) {
        const char *text = json_is_string(word) ? json_string_value(word) : "";
        g_autofree char *pair = g_strconcat(before[0] == '-' ? before : "", " ", text, NULL);

        if (cordon_sheet_is_telltale(sheet, pair) ||
            g_regex_match_simple(CORDON_FILE_REFERENCE, text, 0, 0)) {
            int option = text[0] == '-' && strchr(text, '=') ? (int)strcspn(text, "=") + 1 : 0;
            g_autofree char *blanked = g_strdup_printf("%.*s" WITHHELD, option, text);

            json_string_set(word, blanked);
            cordon_sheet_leave(sheet, key,
                               "word %zu looks like a credential, and is blanked; have it read "
                               "from a variable, and add --secret NAME@HOST",
                               i + 1);
        }
        before = json_is_string(word) ? json_string_value(word) : "";
    }
}

typedef struct {
    const CordonKitSheet *sheet;
    gboolean complete;
} Inclusion;

static gboolean include_file(const GMatchInfo *match, GString *text, gpointer data)
{
    Inclusion *inclusion = data;
    const CordonKitSheet *sheet = inclusion->sheet;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *whole = cordon_kit_expand(sheet->kit, name);
    g_autofree char *folder = g_path_get_dirname(sheet->source.path);
    g_autofree char *path = g_canonicalize_filename(whole != NULL ? whole : name, folder);
    g_autofree char *in_guest = cordon_kit_fetch(sheet->kit, &sheet->source, path, NULL);

    inclusion->complete = in_guest != NULL;
    if (in_guest != NULL)
        g_string_append_printf(text, "{file:%s}", in_guest);
    return in_guest == NULL;
}

/* An agent does not start without a file that its settings include. */
static gboolean include_files(const CordonKitSheet *sheet, json_t *value)
{
    if (strstr(json_string_value(value), "{file:") == NULL)
        return TRUE;

    g_autoptr(GRegex) regex = g_regex_new(CORDON_FILE_REFERENCE, 0, 0, NULL);
    Inclusion inclusion = { sheet, TRUE };
    g_autofree char *text = g_regex_replace_eval(regex, json_string_value(value), -1, 0, 0,
                                                 include_file, &inclusion, NULL);
    return inclusion.complete && json_string_set(value, text) == 0;
}

static gboolean scrub_text(const CordonKitSheet *sheet, json_t *value, const char *key,
                           const char *name)
{
    const char *text = json_string_value(value);
    gboolean shouted = name[strspn(name, G_CSET_A_2_Z G_CSET_DIGITS "_")] == '\0';
    gboolean named = shouted ? cordon_telltale_name(name) : cordon_credential_is_named(name);

    if ((named && text[0] != '\0') || has_token(sheet, text) ||
        (strstr(text, "://") != NULL ? cordon_telltale_in_value(text)
                                     : cordon_telltale_in_text(text)))
        return cordon_sheet_leave(sheet, key, "it looks like a credential; pass it with --secret");
    return include_files(sheet, value);
}

static gboolean scrub_value(json_t *value, const char *key, gpointer data)
{
    const Scrub *scrub = data;
    const char *name = strrchr(key, '.') != NULL ? strrchr(key, '.') + 1 : key;

    if (scrub->exempt != NULL && g_hash_table_contains(scrub->exempt, value))
        return TRUE;
    if (json_is_string(value))
        return scrub_text(scrub->sheet, value, key, name);
    if (json_is_object(value) &&
        g_regex_match_simple("^(?:env|environment|\\w*headers)$", name, G_REGEX_CASELESS, 0))
        scrub_variables(scrub->sheet, value, key);
    else if (json_is_array(value) && g_regex_match_simple("^(?:args|command)$", name, 0, 0))
        cordon_sheet_scrub_words(scrub->sheet, value, key);
    else
        cordon_keys_visit_members(value, key, scrub_value, data);
    return TRUE;
}

void cordon_sheet_scrub(const CordonKitSheet *sheet, json_t *parent, const char *key,
                        GHashTable *exempt)
{
    cordon_keys_visit_members(parent, key, scrub_value, &(Scrub){ sheet, exempt });
}
