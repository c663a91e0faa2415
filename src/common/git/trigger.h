/* What can make the user's git run something in a work tree: its hooks and its settings. */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_TRIGGER_HOOKS,    /* a folder of them, which need not exist */
    CORDON_TRIGGER_HOOK,     /* a file in there */
    CORDON_TRIGGER_SETTINGS, /* a file of settings or attributes, which need not exist */
    CORDON_TRIGGER_SETTING,  /* one whose value may be a command */
} CordonTriggerKind;

typedef struct {
    CordonTriggerKind kind;
    char *name; /* an absolute path, or a setting's key */
    char *real; /* where that path leads */
    char *text; /* (nullable) the start of a hook, or a setting's value */
} CordonTrigger;

/* Returns: an empty array of them. */
GPtrArray *cordon_triggers_new(void);
/* Takes the strings of @trigger. */
void cordon_triggers_take(GPtrArray *triggers, CordonTrigger trigger);
