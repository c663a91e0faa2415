/* A confinement, in the language of macOS's sandbox. It is built everywhere, to be tested. */
#pragma once

#include "os/os.h"

#include <glib.h>

/* No path of the caller's is ever in the text, so none can be taken for a rule. */
typedef struct {
    char *profile;
    GStrv parameters; /* names and values in turn */
} CordonSeatbelt;

void cordon_seatbelt_clear(CordonSeatbelt *seatbelt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonSeatbelt, cordon_seatbelt_clear)

/* As realpath(). The sandbox knows a file only by its real path, and even /tmp is a link. */
typedef char *(*CordonResolveFunc)(const char *path, char *unused);

/* Paths that do not exist are skipped. It touches nothing but through @resolve. */
gboolean cordon_seatbelt_write(CordonSeatbelt *seatbelt, const CordonConfinement *confinement,
                               CordonResolveFunc resolve, GError **error);

/*
 * Adds what the program at the real path @program needs to read beyond the system's own files:
 * its libraries, and its data, which are in a folder called @name.
 */
void cordon_seatbelt_add_installation(GStrvBuilder *paths, const char *program, const char *name);
