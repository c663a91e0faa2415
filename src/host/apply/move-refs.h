/* The refs that a journal moves: one transaction in each repository. */
#pragma once

#include "base/json.h"

gboolean cordon_journal_move_refs(const json_t *facts, gboolean forward, GError **error);
/* Fails with a conflict if going back would lose what the user has done with one of them. */
gboolean cordon_journal_check_refs(const json_t *facts, GError **error);
