/* The confined process that stands between one of the guest's streams and a terminal. */
#pragma once

#include "messages/filter.h"

typedef struct {
    GPid pid;
    int line;
    gint marks; /* atomic: what it has done to the terminal, as in messages/filter.h */
} CordonFilterProcess;

/* Borrows both descriptors. The process dies with the calling thread. */
gboolean cordon_filter_start(CordonFilterProcess *filter, int stream, int terminal,
                             CordonFilterOrder order, GError **error);

/*
 * Follows its reports until it is done. Returns: the errno of its failed write or 0; -1 if it ended
 * early or broke the rules.
 */
int cordon_filter_follow(CordonFilterProcess *filter);

/* Kills it and waits until it has gone, so that it writes no more. The line stays open. */
void cordon_filter_end(CordonFilterProcess *filter);
