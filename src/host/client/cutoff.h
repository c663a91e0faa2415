/* A limit on a whole conversation. A limit on silence is not one: a guest can send a drip. */
#pragma once

#include <glib.h>

typedef struct CordonCutoff CordonCutoff;

/* Shuts the socket @stream down after @ms, once @cancel_fd (or -1) is readable, or when freed. Both
 * must outlive it. */
CordonCutoff *cordon_cutoff_new(int stream, int ms, int cancel_fd);
void cordon_cutoff_free(CordonCutoff *cutoff);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonCutoff, cordon_cutoff_free)
