/*
 * What cordon-unpack prints once it has read an image: {"error": TEXT}, or
 *
 *   "name"        what the image calls itself, if anything
 *   "env"         its ENV, as NAME=VALUE
 *   "files"       {NAME: [OFFSET in the spool, SIZE]}: disks and parts of a kernel, to be copied
 *                 out
 *   "apt", "npm", "yarn", "maven"   the lines of kernel/apt-sources, npm-registry, yarn-hosts and
 *                 maven-repository
 */
#pragma once

#include <glib.h>

enum {
    CORDON_UNPACK_SPOOL_FD = 3,
    CORDON_UNPACK_DISK_FD,
    CORDON_UNPACK_MODULES_FD
};

enum {
    CORDON_UNPACK_REPORT_MAX = 1024 * 1024,
    CORDON_UNPACK_TEXT_MAX = 4096, /* an error, a name, or all the lines of a file */
    CORDON_UNPACK_ITEMS_MAX = 4096 /* files, or variables */
};

typedef struct {
    char *name; /* one of a few known forms, and so a safe relative path */
    guint64 offset, size;
} CordonUnpackedFile;

typedef struct {
    char *name;    /* safe to print, but perhaps no name for an image; or NULL */
    GStrv env;     /* each variable once */
    GArray *files; /* CordonUnpackedFile: all in the spool, and together no larger than it */
    GStrv apt, npm, yarn, maven; /* may be empty, never NULL */
} CordonUnpackReport;

/* Checks what was printed. An error, the unpacker's own included, is safe to print. */
CordonUnpackReport *cordon_unpack_report_read(const char *bytes, gsize size, guint64 spool_size,
                                              GError **error);
void cordon_unpack_report_free(CordonUnpackReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonUnpackReport, cordon_unpack_report_free)
