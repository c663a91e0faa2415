/* Going back to a conversation: --resume, and the agents' own words for that and for --continue. */
#pragma once

#include "agent/profile.h"
#include "cli/command.h"

typedef struct {
    GArray *flags;    /* the command's, with the --continue that is meant */
    GPtrArray *words; /* what is left for the agent; ends with NULL */
    char *name;       /* (nullable) of the workspace that --resume means */
    char *session;    /* (nullable) the agent's own ID, if that is what was given */
} CordonResume;

void cordon_resume_clear(CordonResume *resume);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonResume, cordon_resume_clear)

/* Fills a zeroed @resume, which borrows from @args. May ask on the terminal. */
gboolean cordon_resume_read(CordonResume *resume, const CordonArgs *args,
                            const CordonProfile *profile, const char *project, GError **error);
