/* The kinds of isolation that the drill compares. */
#pragma once

#include "drill/protections.h"
#include "drill/scene.h"

typedef struct {
    const CordonScene *scene;
    const char *const *incidents; /* the stand-ins to play */
    CordonDrillOff off;
} CordonPlay;

typedef struct {
    const char *id, *title;
    const char *program, *package; /* what must be installed, or NULL */
    const char *only;              /* the one incident it applies to, or NULL */
    /* Plays the stand-ins. Returns: what the script printed. */
    GBytes *(*play)(const CordonPlay *play, GError **error);
} CordonLevel;

/* Ends with a NULL id. */
extern const CordonLevel cordon_levels[];
