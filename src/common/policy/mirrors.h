/* Where the user's package tools fetch from, and how a guest's are sent to the same places. */
#pragma once

#include "policy/mirror.h"
#include "policy/policy.h"

/* @tool is a preset's name. */
CordonMirrors *cordon_mirrors_find(const char *tool);

/* Returns: NAME=VALUE for a guest, naming no mirror that a rule cannot. */
GStrv cordon_mirrors_variables(const CordonMirrors *mirrors);

/* Adds to @files those that tell a guest of @mirrors, as far as @policy reaches them. */
void cordon_mirrors_write_files(const CordonMirrors *mirrors, const CordonPolicy *policy,
                                GPtrArray *files);

/* Adds a notice for each of its presets' mirrors that needs more than @whole grants. */
void cordon_mirrors_explain(CordonPolicy *policy, const CordonPolicy *whole);
