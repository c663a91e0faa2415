/* Bringing the work in one of a guest's repositories into a change set. */
#pragma once

#include "intake/guest-git.h"

#define CORDON_PACKS_SIZE_MAX (G_GUINT64_CONSTANT(8) << 30)

/* What a whole collection may still take. Packs that were refused count too. */
typedef struct {
    guint64 bytes;
    guint tips;
} CordonFetchRoom;

/*
 * Takes the tips of @from. Those that the host can check become tips of @changes; those that it has
 * no repository for are appended to the file @series; any other makes @changes incomplete.
 */
void cordon_fetch(CordonChanges *changes, CordonGuestRepository *from, const char *series,
                  CordonFetchRoom *room);
