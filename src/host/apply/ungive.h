/* Undoing an apply whose commits a sync has since sent back to the guest as the user's. */
#pragma once

#include "changes/base.h"

/*
 * Makes the base of the workspace in the journal's @facts forget each commit that builds on the
 * branches which that apply moved. Otherwise no collection would find them again.
 */
gboolean cordon_journal_ungive(const json_t *facts, GError **error);
