/* Applies that only move refs, and that undo takes back as one. */
#pragma once

#include "apply/place.h"

/* Joins the last two complete journals, if their facts name the same "series". */
void cordon_journal_join_series(const Place *place);
