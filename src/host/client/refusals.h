#pragma once

#include <jansson.h>

/*
 * Writes to the listener's output what was refused and how to grant it, from the "network" of a
 * session's status.
 */
void cordon_refusals_show(const json_t *network);
