/* Starting programs: always from an argv array, with only the descriptors that are named. */
#pragma once

#include <glib.h>

enum {
    CORDON_SPAWN_MAX_FDS = 48
};

typedef struct {
    const char *const *argv; /* argv[0] is a path, or a name for cordon_find_program() */
    const char *const *env;  /* NULL inherits */
    const char *dir;         /* NULL inherits */
    const int *fds;          /* fds[i] becomes descriptor i; -1 or too few give /dev/null */
    guint n_fds;
    gboolean new_session;      /* out of reach of the terminal's signals */
    gboolean outlive;          /* else it may be killed once the spawning thread ends */
    void (*setup)(void *data); /* runs in the child before exec: system calls only */
    void *data;
} CordonSpawn;

/* Returns: the child's id, or -1. Signal handling and mask are reset in the child. */
GPid cordon_spawn(const CordonSpawn *how, GError **error);

/* Reaps a child. Returns: its exit status, 128 + N for a signal, or -1. */
int cordon_wait(GPid pid);

/* Kills a child that leads a session, with its whole group. As above, once they have all gone. */
int cordon_end_group(GPid pid);

typedef struct {
    int status;  /* as from cordon_wait() */
    GBytes *out; /* followed by an uncounted NUL */
    char *err;   /* the start of its error output, as one escaped line */
} CordonOutput;

void cordon_output_clear(CordonOutput *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonOutput, cordon_output_clear)

/*
 * Runs a program to its end. Input, if not NULL, replaces fds[0]. Output is captured, up to limit
 * bytes, unless fds[1] is given; error output likewise unless fds[2] is. A status other than 0 is
 * not an error here.
 */
gboolean cordon_run(const CordonSpawn *how, GBytes *input, gsize limit, CordonOutput *output,
                    GError **error);

/* The same with no input. A status other than 0 is an error. Returns: its output. */
GBytes *cordon_run_checked(const CordonSpawn *how, gsize limit, GError **error);

/* An argv or environment array from a list of strings. */
#define CORDON_STRV(...) ((const char *const[]){ __VA_ARGS__, NULL })
