/*
 * A pattern that matches nothing is no fault by itself: the file may be absent from this clone. So
 * each such pattern is read again in the ways its author might have meant it, and the run stops if
 * one of those readings matches something that goes in. The more surely a pattern was written for
 * this project, the further the readings go.
 */
#include "project/hide.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/wildcard.h"
#include "policy/locate.h"
#include "project/hide-slips.h"
#include "project/history.h"

#define LIST_SEPARATORS ",;|:"
#define LIST_ADVICE "this is one pattern; give each an entry of its own"
#define READINGS_MAX 20000

typedef struct {
    const CordonHideSource *source;
    char *pattern; /* what may have been meant, in any letter case */
    char *advice;  /* the cause and the fix */
} Reading;

typedef struct {
    const CordonContents *contents;
    const char *root;
    GPtrArray *inventories;
    GPtrArray *readings;
} Check;

static void reading_free(gpointer data)
{
    Reading *reading = data;

    g_free(reading->pattern);
    g_free(reading->advice);
    g_free(reading);
}

static void add(Check *check, const CordonHideSource *source, const char *pattern,
                const char *advice)
{
    Reading reading = { source, g_strdup(pattern), g_strdup(advice) };

    g_ptr_array_add(check->readings, g_memdup2(&reading, sizeof reading));
}

/* Adds a reading whose pattern is also the fix. */
static void suggest(Check *check, const CordonHideSource *source, const char *cause,
                    const char *start, const char *rest)
{
    g_autofree char *pattern = g_strconcat(start, rest, NULL);
    g_autofree char *advice = g_strdup_printf("%s; write %s", cause, pattern);

    add(check, source, pattern, advice);
}

static CordonGlobs *compile(const Check *check, const char *pattern)
{
    CordonGlobs *globs = cordon_globs_new();

    cordon_globs_add_typed(globs, pattern, check->root);
    return globs;
}

/* Returns: (nullable): a path that goes in and matches. */
static const CordonEntry *find_entry(const Check *check, const CordonGlobs *globs)
{
    for (guint i = 0; i < check->inventories->len; i++) {
        const GPtrArray *entries = ((CordonInventory *)check->inventories->pdata[i])->entries;

        for (guint j = 1; j < entries->len; j++) {
            const CordonEntry *entry = entries->pdata[j];

            if (cordon_globs_match(globs, entry->path, S_ISDIR(entry->stamp.mode)))
                return entry;
        }
    }
    return NULL;
}

/* A folder that stays out is never listed, so a path beneath one is taken to be there. */
static gboolean matches_left_out(const Check *check, const char *pattern)
{
    g_autoptr(CordonGlobs) globs = compile(check, pattern);

    for (guint i = 0; i < check->inventories->len; i++) {
        const GPtrArray *left_out = ((CordonInventory *)check->inventories->pdata[i])->left_out;

        for (guint j = 0; j < left_out->len; j++) {
            const CordonLeftOut *out = left_out->pdata[j];

            if (cordon_globs_match(globs, out->path, out->folder) ||
                (out->folder && strpbrk(pattern, LIST_SEPARATORS " ") == NULL &&
                 cordon_path_is_within(pattern + (pattern[0] == '/'), out->path)))
                return TRUE;
        }
    }
    return FALSE;
}

/* Returns: the whole names that @pattern has before any wildcard, with no slash at the end. */
static char *fixed_part(const char *pattern)
{
    gsize length = strcspn(pattern, CORDON_WILDCARD_SPECIALS);

    while (length > 0 && pattern[length] != '\0' && pattern[length] != '/')
        length--;
    while (length > 0 && pattern[length - 1] == '/')
        length--;
    return g_strndup(pattern, length);
}

/* Adds the reading of @source as the host's @path, followed by @rest. */
static void read_host_path(Check *check, const CordonHideSource *source, const char *path,
                           const char *rest)
{
    g_autofree char *written = g_canonicalize_filename(path, "/"), *real = realpath(path, NULL);

    for (guint i = 0; real != NULL && i < check->inventories->len; i++) {
        const CordonCheckout *top = cordon_inventory_checkout(check->inventories->pdata[i], 0);
        const char *root = i == 0 ? check->root : top->project->root;

        if (!cordon_path_is_within(real, root) || (i == 0 && g_str_equal(real, written)))
            continue;
        g_autofree char *start = cordon_wildcard_quote(real + strlen(root));

        suggest(check, source,
                i == 0 ? "the path leads through a link"
                       : "in a --ro folder, patterns start at that folder",
                start, rest);
    }
}

/* These apply even to a pattern that matches: it may match a link, or a namesake at the root. */
static void read_places(Check *check, const CordonHideSource *source, gboolean matched)
{
    const char *pattern = source->pattern;
    g_autofree char *fixed = fixed_part(pattern);
    g_autofree char *inside = g_build_filename(check->root, fixed, NULL);
    g_autofree char *below = cordon_settings_subfolder(check->root);

    if (fixed[0] != '\0')
        read_host_path(check, source, inside, pattern + strlen(fixed));
    if (fixed[0] == '/' && !matched)
        read_host_path(check, source, fixed, pattern + strlen(fixed));
    if (source->scope != CORDON_HIDE_FLAG || below == NULL || !cordon_globs_is_anchored(pattern) ||
        (matched && pattern[0] == '/'))
        return;
    g_autofree char *quoted = cordon_wildcard_quote(below), *start = g_strconcat("/", quoted, NULL);
    g_autofree char *rest =
        g_build_filename("/", pattern + (g_str_has_prefix(pattern, "./") ? 2 : 0), NULL);

    suggest(check, source,
            matched ? "it starts at the project's root (put / before it if that is meant), not here"
                    : "a pattern with a slash starts at the project's root, not here",
            start, rest);
}

/* "Tax Docs/" is one name, even in a project with a "docs". */
static gboolean all_are_paths(const Check *check, char **entries)
{
    for (; *entries != NULL; entries++) {
        g_autoptr(CordonGlobs) globs = compile(check, *entries);

        if (strpbrk(*entries, "./*") == NULL && find_entry(check, globs) == NULL &&
            !matches_left_out(check, *entries))
            return FALSE;
    }
    return TRUE;
}

/* Such a piece of "*:Zone.Identifier" would match any file, and so says nothing. */
static gboolean is_only_wildcards(const char *piece)
{
    return piece[strspn(piece, "*?./")] == '\0';
}

static void read_as_list(Check *check, const CordonHideSource *source)
{
    g_auto(GStrv) entries = cordon_slip_split(source->pattern, LIST_SEPARATORS);
    g_auto(GStrv) words = cordon_slip_split(source->pattern, LIST_SEPARATORS " ");
    gboolean spaced = !g_strv_equal((const char *const *)words, (const char *const *)entries);

    for (gsize i = 0; entries[i] != NULL; i++) {
        if (!g_str_equal(entries[i], source->pattern) && !is_only_wildcards(entries[i]))
            add(check, source, entries[i],
                entries[1] ? LIST_ADVICE : "a stray sign or space is part of it; remove that");
    }
    if (!spaced || !all_are_paths(check, words))
        return;
    for (gsize i = 0; words[i] != NULL; i++) {
        if (!is_only_wildcards(words[i]))
            add(check, source, words[i], LIST_ADVICE ", or write \"\\ \" for a space in a name");
    }
}

static void read_typos(Check *check, const CordonHideSource *source)
{
    const char *pattern = source->pattern;
    gboolean anchored = cordon_globs_is_anchored(pattern);
    const GPtrArray *entries = check->contents->project->entries;

    if (cordon_path_is_within(pattern, check->root))
        pattern += strlen(check->root);
    pattern += g_str_has_prefix(pattern, "./") ? 2 : strspn(pattern, "/");
    g_autofree char *fixed = fixed_part(pattern);

    for (guint i = 1; i < entries->len && check->readings->len < READINGS_MAX; i++) {
        const char *path = ((CordonEntry *)entries->pdata[i])->path, *slash = strrchr(path, '/');

        if (!cordon_slip_is_typo(fixed, anchored || slash == NULL ? path : slash + 1))
            continue;
        g_autofree char *quoted = cordon_wildcard_quote(path),
                        *start = g_strconcat("/", quoted, NULL);

        suggest(check, source, "it is one letter off, so remove it or mend it", start,
                pattern + strlen(fixed));
    }
}

static void read_roots(Check *check, const CordonHideSource *source)
{
    const char *pattern = source->pattern;
    gboolean standing = source->scope == CORDON_HIDE_STANDING;
    g_autofree char *name = g_strconcat(strrchr(check->root, '/'), "/", NULL);
    g_autofree char *framed = g_strconcat("/", pattern, NULL);
    const char *named = strstr(framed, name);

    if (named != NULL && (named == framed || !standing))
        suggest(check, source, "patterns start inside the project's folder", "/",
                named + strlen(name));
    if (!standing && cordon_globs_is_anchored(pattern) && pattern[0] != '/' &&
        !g_str_has_prefix(pattern, "./"))
        suggest(check, source,
                "a pattern with a slash starts at the project's root (put / before it if that is "
                "meant)",
                "**/", pattern);
}

static void read_names(Check *check, const CordonHideSource *source)
{
    const char *pattern = source->pattern;
    g_autofree char *slashed = g_strdelimit(g_strdup(pattern), "\\", '/');
    g_autofree char *bare = g_strndup(pattern, strlen(pattern) - 1);

    add(check, source, pattern, "letter case and accents matter; spell it as the file is spelled");
    if (!g_str_equal(slashed, pattern))
        suggest(check, source, "a backslash is an escape", slashed, "");
    if (g_str_has_suffix(pattern, "/") &&
        (source->scope != CORDON_HIDE_STANDING || strchr(pattern + 1, '.') != NULL))
        suggest(check, source, "a final slash matches only folders", bare, "");
    if (source->scope != CORDON_HIDE_FLAG || strpbrk(pattern, CORDON_WILDCARD_SPECIALS) != NULL)
        return;
    if (pattern[0] == '.' && strchr(pattern, '/') == NULL)
        suggest(check, source, "a pattern matches whole names", "*", pattern);
    if (strchr(pattern, '.') == NULL && !g_str_has_suffix(pattern, "/"))
        suggest(check, source, "a pattern matches whole names", pattern, ".*");
}

static gboolean refuse(const CordonHideSource *source, const char *outcome, const char *advice,
                       GError **error)
{
    g_autofree char *line =
        g_strdup_printf("%s \"%s\" %s: %s", source->label, source->pattern, outcome, advice);
    g_autofree char *shown = cordon_text_escape(line);

    return cordon_fail(error, "%s", shown);
}

/* Returns: (nullable): why a pattern that matches nothing now will not do so later either. */
static const char *find_fault(const Check *check, const CordonHideSource *source)
{
    const char *pattern = source->pattern, *slip = cordon_slip_find(pattern);
    g_autofree char *path = g_canonicalize_filename(pattern, "/");
    g_auto(GStrv) entries = cordon_slip_split(pattern, ",;|");

    if (slip != NULL)
        return slip;
    if (source->scope != CORDON_HIDE_STANDING && g_strv_length(entries) > 1)
        return LIST_ADVICE;
    /* "/tmp" means the project's own, wherever the project is. */
    if ((pattern[0] == '/' && g_str_equal(path, check->root)) ||
        (cordon_path_is_within(check->root, path) &&
         cordon_path_is_within(pattern, g_get_home_dir())))
        return "it names the whole project; write * for all of its files";
    if (check->contents->shares_history &&
        g_strv_contains(CORDON_STRV("/.git", "/.git/*", "/.git/**", "/**/.git"), path))
        return "the guest gets a repository made for it; use no-history";
    return NULL;
}

static gboolean read_source(Check *check, const CordonHideSource *source, GPtrArray *idle,
                            GError **error)
{
    gboolean matched = matches_left_out(check, source->pattern);
    const char *fault = matched ? NULL : find_fault(check, source);

    if (fault != NULL)
        return refuse(source, "hides nothing", fault, error);
    read_places(check, source, matched);
    if (!matched) {
        read_names(check, source);
        read_as_list(check, source);
        read_roots(check, source);
    }
    if (!matched && source->scope != CORDON_HIDE_STANDING) {
        read_typos(check, source);
        g_ptr_array_add(idle, source->pattern);
    }
    return check->readings->len < READINGS_MAX ||
           refuse(source, "cannot be checked", "too many patterns match nothing; remove some",
                  error);
}

static gboolean is_in_history(const Check *check, const CordonGlobs *globs)
{
    const CordonContents *contents = check->contents;

    for (guint i = 0; contents->shares_history && i < contents->histories->len; i++) {
        if (cordon_history_mentions(contents->histories->pdata[i], globs, contents->project->hide))
            return TRUE;
    }
    return FALSE;
}

static CordonGlobs *compile_readings(const Check *check, guint first, guint count)
{
    CordonGlobs *globs = cordon_globs_new_any_case();

    for (guint i = first; i < first + count; i++)
        cordon_globs_add_typed(globs, ((Reading *)check->readings->pdata[i])->pattern, check->root);
    return globs;
}

/* Tries @count readings at once, and halves them only to name the one that matches. */
static gboolean try_readings(const Check *check, guint first, guint count, GError **error)
{
    g_autoptr(CordonGlobs) globs = compile_readings(check, first, count);
    const CordonEntry *entry = find_entry(check, globs);

    if (entry == NULL && !is_in_history(check, globs))
        return TRUE;
    if (count > 1)
        return try_readings(check, first, count / 2, error) &&
               try_readings(check, first + count / 2, count - count / 2, error);
    const Reading *reading = check->readings->pdata[first];
    g_autofree char *outcome =
        g_strconcat("misses ", entry ? entry->path : "a path in the git history", NULL);

    return refuse(reading->source, outcome, reading->advice, error);
}

gboolean cordon_hide_check_contents(CordonPolicy *policy, const CordonContents *contents,
                                    GError **error)
{
    g_autoptr(GPtrArray) inventories = cordon_contents_inventories(contents);
    g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(reading_free);
    g_autoptr(GPtrArray) idle = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    Check check = { contents, policy->project, inventories, readings };

    for (guint i = 0; i < policy->hide_sources->len; i++) {
        if (!read_source(&check, policy->hide_sources->pdata[i], idle, error))
            return FALSE;
    }
    if (readings->len > 0 && !try_readings(&check, 0, readings->len, error))
        return FALSE;
    if (idle->len > 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)idle->pdata);
        g_autofree char *line = g_strconcat("hide matches no file here: ", list, NULL);

        g_ptr_array_add(policy->notices, cordon_text_escape(line));
    }
    return TRUE;
}

gboolean cordon_hide_check(CordonPolicy *policy, GError **error)
{
    if (policy->hide_sources->len == 0)
        return TRUE;
    g_autoptr(CordonContents) contents = cordon_contents_new(policy->project, policy, error);

    return contents != NULL && cordon_hide_check_contents(policy, contents, error);
}
