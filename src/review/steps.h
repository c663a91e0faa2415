/* A list of writes to a project that can be played in either direction, any number of times. */
#pragma once

#include "review/changes.h"
#include "review/worktree.h"

typedef struct {
    char *path;
    guint32 mode[2]; /* before and after, as in CordonContent */
} CordonStep;

typedef struct {
    char *folder;        /* holds old/N and new/N, the contents of step N */
    char *temporary;     /* the name under which a file is written before it is renamed */
    GArray *steps;       /* CordonStep */
    GHashTable *parents; /* the folders above them that existed before -> mode */
} CordonSteps;

CordonSteps *cordon_steps_new(const char *folder);
void cordon_steps_free(CordonSteps *steps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSteps, cordon_steps_free)

gboolean cordon_steps_add(CordonSteps *steps, int root, const char *path,
                          const CordonContent *before, const CordonContent *after, GError **error);

/* Going forward, a path that someone else has changed is an error; going back, it is left alone. */
gboolean cordon_steps_play(const CordonSteps *steps, int root, CordonSide toward, GError **error);
/* Returns: the paths (views) where going back would have to destroy a later edit. */
GPtrArray *cordon_steps_find_edited(const CordonSteps *steps, int root, GError **error);

json_t *cordon_steps_to_json(const CordonSteps *steps);
CordonSteps *cordon_steps_from_json(const json_t *json, const char *folder, GError **error);
