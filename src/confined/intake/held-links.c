#include "intake/held-links.h"

#include "changes/path.h"
#include "intake/ignored.h"

#define NAMES_MAX 200000

typedef struct {
    const CordonSurvey *survey;
    const CordonBase *base;
    CordonIgnored *ignored;
    GHashTable *reasons; /* where a link leads -> why that is held, or NULL */
    guint names_left;
} Targets;

static gboolean is_private(const Targets *targets, const char *path)
{
    g_autoptr(GPtrArray) tops = cordon_ignored_within(targets->ignored, path);

    return tops->len > 0 || (targets->base != NULL &&
                             cordon_base_boundary(targets->base, path) != CORDON_BOUNDARY_OPEN);
}

static char *find_reason(Targets *targets, const char *end)
{
    if (cordon_speller_may_abbreviate(targets->survey->speller, end))
        return g_strdup("is a link to what Windows takes for another file's short name");

    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) private = g_ptr_array_new();
    g_autofree char *spelled = cordon_speller_spell(targets->survey->speller, end);
    gboolean whole = cordon_ignored_list(targets->ignored, spelled, targets->names_left, files);

    targets->names_left -= MIN(targets->names_left, files->len);
    for (guint i = 0; i < files->len; i++) {
        if (is_private(targets, files->pdata[i]))
            g_ptr_array_add(private, files->pdata[i]);
    }
    if (private->len == 0)
        return whole ? NULL : g_strdup("is a link to a folder with too many files to check");

    g_autofree char *names = cordon_ignored_describe(private, "");
    return g_strdup_printf("is a link that reaches your ignored or withheld %s", names);
}

static void judge_link(Targets *targets, CordonCandidate *candidate)
{
    GBytes *bytes = candidate->bytes[CORDON_NEW];
    g_autofree char *target = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autofree char *parent = cordon_change_path_parent(candidate->path);

    /* Both ways, since the other links it passes through may or may not be applied. */
    for (int through_links = 0; target != NULL && through_links <= 1; through_links++) {
        g_autofree char *end =
            cordon_survey_resolve(targets->survey, parent, target, through_links);

        if (end == NULL)
            continue;
        if (!g_hash_table_contains(targets->reasons, end))
            g_hash_table_insert(targets->reasons, g_strdup(end), find_reason(targets, end));

        const char *reason = g_hash_table_lookup(targets->reasons, end);
        if (reason != NULL)
            cordon_candidate_hold(candidate, "%s", reason);
    }
}

gboolean cordon_held_judge_links(const CordonSurvey *survey, const CordonBase *base,
                                 const GPtrArray *candidates, GError **error)
{
    g_autoptr(GHashTable) reasons = cordon_change_path_table(g_free);
    g_autoptr(CordonIgnored) ignored = NULL;
    Targets targets = { survey, base, NULL, reasons, NAMES_MAX };

    for (guint i = 0; i < candidates->len; i++) {
        CordonCandidate *candidate = candidates->pdata[i];

        if (candidate->mode[CORDON_NEW] != CORDON_MODE_LINK ||
            cordon_candidate_is_cut(candidate, CORDON_NEW))
            continue;
        if (ignored == NULL && (ignored = cordon_ignored_find(survey, "", error)) == NULL)
            return FALSE;
        targets.ignored = ignored;
        judge_link(&targets, candidate);
    }
    return TRUE;
}
