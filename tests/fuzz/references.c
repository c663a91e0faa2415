/* The readers of hooks, Makefiles and package scripts: any text ends, within their budgets. */
#include "intake/references.h"
#include "base/file.h"
#include "intake/lent.h"
#include "messages/loan.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = { ".envrc", ".mcp.json", "Makefile", "package.json" };
    g_autofree char *project = g_dir_make_tmp("cordon-fuzz-XXXXXX", NULL);
    g_autoptr(CordonChanges) changes = cordon_changes_alloc("fuzz", project, project);
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(NULL);

    g_assert(project != NULL && patterns != NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *file = g_build_filename(project, names[i], NULL);

        g_assert(g_file_set_contents_full(file, size > 0 ? (const char *)data : "", (gssize)size,
                                          G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }

    g_autoptr(GPtrArray) triggers = cordon_triggers_new();
    g_autoptr(json_t) arguments = json_pack(
        "{s[o]}", "loans",
        cordon_loan_new(project, &(CordonProject){ .root = project }, NULL, triggers, NULL));
    cordon_lent_accept(arguments);

    g_autoptr(CordonSurvey) survey = cordon_survey_new(changes, patterns, NULL);
    cordon_survey_finish(survey);

    g_autoptr(CordonReferences) references = cordon_references_find(survey, NULL);
    g_assert(references != NULL);
    cordon_remove_tree(project, NULL);
    return 0;
}
