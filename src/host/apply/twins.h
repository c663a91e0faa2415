/* Names that are two in a guest and one on the host, and renames from one of them to the other. */
#pragma once

#include "apply/plan.h"

typedef struct {
    gboolean ignores_case;
    gboolean ignores_form; /* of Unicode: composed or not */
} CordonNaming;

/* Asks the file system, by making a file in @folder for a moment. */
gboolean cordon_naming_probe(int folder, CordonNaming *naming);

/* Lists as conflicts the files that would be written over one another. Fills @plan's respelled. */
void cordon_plan_twins(CordonApplyPlan *plan);
