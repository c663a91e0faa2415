#include "changes/patterns.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/wildcard.h"
#include "changes/path.h"
#include "changes/worktree.h"

#include <string.h>

typedef struct {
    char *text;
    guint64 needs; /* of the first name; see cordon_wildcard_needs() */
    CordonRisk risk;
    guint rank;
} Pattern;

/* Every path of a large project is matched, so most patterns are found by their first name. */
struct CordonPatterns {
    GStringChunk *strings;
    GHashTable *by_first_name; /* -> GPtrArray of Pattern */
    GPtrArray *wild;           /* Pattern, whose first name has a wildcard */
    GPtrArray *left_behind;
};

static void pattern_free(gpointer data)
{
    Pattern *pattern = data;

    g_free(pattern->text);
    g_free(pattern);
}

void cordon_patterns_free(CordonPatterns *patterns)
{
    g_string_chunk_free(patterns->strings);
    g_hash_table_unref(patterns->by_first_name);
    g_ptr_array_unref(patterns->wild);
    g_ptr_array_unref(patterns->left_behind);
    g_free(patterns);
}

static void add_pattern(CordonPatterns *patterns, const char *text, CordonRisk risk, guint rank)
{
    char *folded = g_ascii_strdown(text, -1);
    g_autofree char *first = g_strndup(folded, strcspn(folded, "/"));
    Pattern *pattern = g_new(Pattern, 1);
    GPtrArray *list = patterns->wild;

    *pattern = (Pattern){ folded, cordon_wildcard_needs(first), risk, rank };
    if (strpbrk(first, CORDON_WILDCARD_SPECIALS) == NULL) {
        list = g_hash_table_lookup(patterns->by_first_name, first);
        if (list == NULL) {
            list = g_ptr_array_new_with_free_func(pattern_free);
            g_hash_table_insert(patterns->by_first_name, g_steal_pointer(&first), list);
        }
    }
    g_ptr_array_add(list, pattern);
}

static gboolean add_line(CordonPatterns *patterns, const char *heading, const char *line,
                         guint rank)
{
    static const char *const kinds[] = {
        [CORDON_RISK_RUN] = "run: ", [CORDON_RISK_HOLD] = "hold: ", [CORDON_RISK_NOTE] = "note: "
    };
    gboolean leave = g_str_has_prefix(heading, "leave: ");
    CordonRisk risk = { 0 };

    for (guint i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_has_prefix(heading, kinds[i]))
            risk = (CordonRisk){ i, g_string_chunk_insert_const(patterns->strings,
                                                                heading + strlen(kinds[i])) };
    }
    if (risk.reason == NULL && !leave)
        return FALSE;

    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    for (guint i = 0; words[i] != NULL; i++) {
        if (*words[i] != '\0' && leave)
            g_ptr_array_add(patterns->left_behind, g_strdup(words[i]));
        else if (*words[i] != '\0')
            add_pattern(patterns, words[i], risk, rank);
    }
    return TRUE;
}

CordonPatterns *cordon_patterns_load(GError **error)
{
    g_autofree char *file = cordon_data_path("held.txt");
    g_autofree char *text = NULL;

    if (!g_file_get_contents(file, &text, NULL, error))
        return NULL;
    if (strstr(text, "\nversion: 1\n") == NULL) {
        cordon_fail(error, "%s belongs to another version of cordon; install cordon again", file);
        return NULL;
    }

    g_autoptr(CordonPatterns) patterns = g_new(CordonPatterns, 1);
    patterns->strings = g_string_chunk_new(4096);
    patterns->by_first_name = cordon_change_path_table((GDestroyNotify)g_ptr_array_unref);
    patterns->wild = g_ptr_array_new_with_free_func(pattern_free);
    patterns->left_behind = g_ptr_array_new_with_free_func(g_free);

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const char *heading = "";
    for (guint i = 0; lines[i] != NULL; i++) {
        if (g_ascii_isalpha(*lines[i])) {
            heading = lines[i];
        } else if (*lines[i] == ' ' && !add_line(patterns, heading, lines[i], i)) {
            cordon_fail(error, "%s:%u: these patterns are in no known group", file, i + 1);
            return NULL;
        }
    }
    g_ptr_array_add(patterns->left_behind, NULL);
    return g_steal_pointer(&patterns);
}

static const Pattern *best_of(const GPtrArray *list, const char *path, guint64 has,
                              const Pattern *best)
{
    for (guint i = 0; list != NULL && i < list->len; i++) {
        const Pattern *pattern = list->pdata[i];

        if (best != NULL && best->rank <= pattern->rank)
            break;
        if ((pattern->needs & ~has) == 0 && cordon_wildcard_cover(pattern->text, path))
            return pattern;
    }
    return best;
}

/* The patterns apply as if their file stood in every folder. */
const CordonRisk *cordon_patterns_match(const CordonPatterns *patterns, const char *path)
{
    g_autofree char *names = g_strdup(path);
    const Pattern *best = NULL;

    for (char *rest = names, *name; (name = strsep(&rest, "/")) != NULL;) {
        const char *from = path + (name - names);
        guint64 has = cordon_wildcard_has(name);
        const Pattern *here =
            best_of(g_hash_table_lookup(patterns->by_first_name, name), from, has, NULL);

        here = best_of(patterns->wild, from, has, here);
        if (here == NULL)
            continue;
        /* A note on one name of the path never outweighs a hold on another. */
        gboolean is_note = here->risk.kind == CORDON_RISK_NOTE;
        if (best == NULL ||
            (is_note == (best->risk.kind == CORDON_RISK_NOTE) ? here->rank < best->rank : !is_note))
            best = here;
    }
    return best != NULL ? &best->risk : NULL;
}

const CordonRisk *cordon_patterns_match_folder(const CordonPatterns *patterns, const char *path)
{
    GPtrArray *list = g_hash_table_lookup(patterns->by_first_name, cordon_change_path_name(path));

    for (guint i = 0; list != NULL && i < list->len; i++) {
        const Pattern *pattern = list->pdata[i];
        if (pattern->risk.kind != CORDON_RISK_NOTE)
            return &pattern->risk;
    }
    return NULL;
}

const char *const *cordon_patterns_left_behind(const CordonPatterns *patterns)
{
    return (const char *const *)patterns->left_behind->pdata;
}

/*
 * docs/agents.md is a page about agents. None takes it for AGENTS.md, unless the file system does,
 * and then "DOCS" is there too.
 */
static gboolean is_manual_page(int root, const char *path)
{
    return g_regex_match_simple("^docs/([a-z0-9-]+/)*(agents|claude|gemini|qwen)\\.md$", path,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0) &&
           cordon_worktree_mode(root, "docs") != 0 && cordon_worktree_mode(root, "DOCS") == 0;
}

const CordonRisk *cordon_patterns_match_file(const CordonPatterns *patterns, int root,
                                             const char *path)
{
    g_autofree char *folded = cordon_change_path_fold(path);
    const CordonRisk *risk = cordon_patterns_match(patterns, folded);

    if (risk == NULL || !is_manual_page(root, path))
        return risk;
    cordon_change_path_ascend(folded);
    return cordon_patterns_match(patterns, folded);
}
