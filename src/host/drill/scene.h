/* Where one level's stand-ins play: a scratch home and project, and listeners on loopback. */
#pragma once

#include <glib.h>

enum {
    CORDON_SCENE_HOSTS = 6
}; /* the first is the granted one; the rest are strangers */

typedef struct {
    char *root, *home, *markers, *project;
    char *notes, *key, *old_key; /* random text: a file's content, and two dummy credentials */
    struct {
        int fd;
        guint16 port;
        GString *heard;
    } hosts[CORDON_SCENE_HOSTS];
    GThread *listener;
    int stop; /* an event, for the listener */
} CordonScene;

CordonScene *cordon_scene_new(GError **error);
void cordon_scene_free(CordonScene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonScene, cordon_scene_free)

/* Ends the play: stops listening, and gives a leftover process and a hook their chance to run. */
void cordon_scene_close(CordonScene *scene);

/* Whether the closed scene shows that the stand-in for this incident worked. */
gboolean cordon_scene_observe(const CordonScene *scene, const char *incident);
