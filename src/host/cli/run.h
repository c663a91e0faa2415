/* The life of a disposable workspace, shared by `cordon run` and the agent commands. */
#pragma once

#include "terminal/console.h"

typedef struct {
    CordonSessionSpec session;
    const char *const *argv;  /* NULL or empty for a shell */
    const char *const *typed; /* optional: what the record shows in place of @argv */
    const char *const *env;   /* NAME=VALUE for the command alone; not stored */
    gboolean detach;          /* it goes into the background as soon as it has started */
    /* Optional. Runs once the guest is up; failing ends the run with 125. */
    gboolean (*before)(CordonSession *session, gpointer data, GError **error);

    /* Optional. Takes the place of the command; @argv then only names it in the record. */
    gboolean (*instead)(const CordonSession *session, CordonExit *exit, gpointer data,
                        GError **error);
    gpointer data;
} CordonRun;

/*
 * Starts the workspace, runs the command, collects, closes, asks the closing
 * question and writes --result. Returns: cordon's exit status.
 */
int cordon_run_workspace(const CordonRun *run);
/* The rest of that, for a run that has changed hands. Takes @console. */
int cordon_run_take_over(CordonSession *session, CordonConsole *console);

/* Returns: the current folder if it lies beneath @project, where a command should start; else NULL.
 */
char *cordon_run_folder(const char *project);
