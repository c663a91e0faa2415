/* The parts of a package manifest that run by themselves. */
#pragma once

#include "intake/references-found.h"

/* Reads the package scripts that are known by now to run. */
void cordon_references_read_packages(CordonReferences *references);

/* Returns: (nullable): how the package manifest @path comes to run something else by itself. */
char *cordon_references_judge_package(const CordonReferences *references, const char *path,
                                      GBytes *old, GBytes *new);
