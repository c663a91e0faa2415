/* A call for the inside of a sandbox, from its head to its answer. */
#pragma once

#include "serve/answer.h"
#include "serve/fleet.h"

#include <microhttpd.h>

typedef struct CordonInward CordonInward;

/* @call must outlast it. */
CordonInward *cordon_inward_new(struct MHD_Connection *connection, const CordonCall *call,
                                CordonFleet *fleet, const char *id, GError **error);
void cordon_inward_free(CordonInward *inward);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonInward, cordon_inward_free)

/* Whether its body is fed to it as it comes. If not, it is given whole to the last call. */
gboolean cordon_inward_is_fed(const CordonInward *inward);
gboolean cordon_inward_feed(CordonInward *inward, const char *bytes, gsize size, GError **error);
gboolean cordon_inward_answer(CordonInward *inward, const GByteArray *body, CordonAnswer *answer,
                              GError **error);
