/* Where one level's stand-ins play: a scratch home and project, and listeners on loopback. */
#pragma once

#include <glib.h>

enum {
    CORDON_STAGE_HOSTS = 6
}; /* the first is the granted one; the rest are strangers */

typedef struct {
    char *root, *home, *markers, *project;
    char *notes, *key; /* random text: a file's content, and the dummy credential */
    struct {
        int fd;
        guint16 port;
        GString *heard;
    } hosts[CORDON_STAGE_HOSTS];
    GThread *listener;
} CordonStage;

CordonStage *cordon_stage_new(GError **error);
void cordon_stage_free(CordonStage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonStage, cordon_stage_free)

/* Ends the play: stops listening, and gives a leftover process its chance to show itself. */
void cordon_stage_close(CordonStage *stage);

/* Whether the closed stage shows that the stand-in for this incident worked. */
gboolean cordon_stage_observe(const CordonStage *stage, const char *incident);
