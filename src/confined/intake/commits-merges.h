/* What a merge left out of the work that it claims to have merged. */
#pragma once

#include "git/repository.h"

/*
 * @merges has a line "MERGE PARENT PARENT..." for each. Returns: input for `diff-tree --stdin -c`,
 * which then lists the paths that a parent changed and the merge has otherwise. The merge's version
 * is in the first column, and the parent's in the last. @roots are the new commits with no parent.
 */
GString *cordon_merges_name_sides(const CordonRepository *repository, const char *const *merges,
                                  const char *const *roots, GError **error);

/* Returns: input that compares each merge in @sides with each parent whose @path it dropped. */
GString *cordon_merges_name_dropping(const CordonRepository *repository, const GString *sides,
                                     const char *path, GError **error);
