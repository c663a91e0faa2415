/* The patterns of data/held.txt. All paths given here must be folded (changes/path.h). */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_RISK_RUN,
    CORDON_RISK_HOLD,
    CORDON_RISK_NOTE
} CordonRiskKind;

typedef struct {
    CordonRiskKind kind;
    const char *reason;
} CordonRisk;

typedef struct CordonPatterns CordonPatterns;

CordonPatterns *cordon_patterns_load(GError **error);
void cordon_patterns_free(CordonPatterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonPatterns, cordon_patterns_free)

/* Returns: (nullable): the first group that covers @path. */
const CordonRisk *cordon_patterns_match(const CordonPatterns *patterns, const char *path);
/* The same for a file of the project at @root. Only this @path is spelled as on disk. */
const CordonRisk *cordon_patterns_match_file(const CordonPatterns *patterns, int root,
                                             const char *path);
/* Returns: (nullable): a held group with a pattern that leads through @path, as through ".github".
 */
const CordonRisk *cordon_patterns_match_folder(const CordonPatterns *patterns, const char *path);
/* The names of dependency and cache folders. */
const char *const *cordon_patterns_left_behind(const CordonPatterns *patterns);
