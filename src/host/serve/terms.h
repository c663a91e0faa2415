/* The most that a sandbox gets: the server's policy, settled once. It never has a project. */
#pragma once

#include "policy/policy.h"

typedef struct {
    CordonPolicy *policy;
    char *fingerprint;   /* of that */
    gint64 cpus, memory; /* of a machine, unless its client asks for less */
    gboolean one_image;  /* --image was given, so that is the only template */
} CordonTerms;

/* Tries them on a machine, so that its image and template are built before a client waits. */
CordonTerms *cordon_terms_settle(const CordonFlag *flags, GError **error);

/* Fails unless it is that, or another image that clients may have. */
gboolean cordon_terms_check_template(const CordonTerms *terms, const char *template,
                                     GError **error);
/* Returns: the policy for a new machine, with the "templateID" and sizes of @wishes. */
CordonPolicy *cordon_terms_for_new(const CordonTerms *terms, const json_t *wishes, GError **error);
