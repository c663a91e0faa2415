/* Debian's indexes, and choosing packages from them. No I/O. */
#pragma once

#include <glib.h>

#include "messages/debian.h"

/* stanza.c */

/* Returns: the value of a field, with any lines that continue it; "" if there is none. */
char *cordon_stanza_field(const char *stanza, const char *name);
/* Orders two versions as dpkg does. */
int cordon_version_compare(const char *a, const char *b);
/* Checks that a @release is that of @archive and valid @now, and finds its list of packages. */
gboolean cordon_release_find_index(const char *release, CordonDebianArchive archive,
                                   const char *arch, GDateTime *now, CordonPoolFile *index,
                                   GError **error);

/* catalog.c */

typedef struct {
    const char *stanza;
    char *name, *version;
    CordonDebianArchive archive;
} CordonPackage;

typedef struct CordonPackages CordonPackages;

CordonPackages *cordon_packages_new(void);
void cordon_packages_free(CordonPackages *packages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonPackages, cordon_packages_free)

/* Takes the text of a Packages file. Of each name, only the newest version counts. */
void cordon_packages_add(CordonPackages *packages, char *text, CordonDebianArchive archive);

/* Returns: (transfer none): what apt would take for one @relation, such as "a (>= 1) | b". */
const CordonPackage *cordon_packages_find(const CordonPackages *packages, const char *relation,
                                          GError **error);

/* Adds to @chosen the essential packages, those in @relations, and all that they depend on. */
gboolean cordon_packages_choose(const CordonPackages *packages, const char *relations,
                                GPtrArray *chosen, GError **error);

void cordon_package_file(const CordonPackage *package, CordonPoolFile *file);
