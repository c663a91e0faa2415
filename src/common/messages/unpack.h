/*
 * What cordon-unpack prints once it has read an image: {"error": TEXT}, or
 *
 *   "name"        what the image calls itself, if anything
 *   "env"         its ENV, as NAME=VALUE
 *   "config"      of a container image: its "user" and "folder", and the "remote_user" of its label
 *   "files"       {NAME: [OFFSET in the spool, SIZE]}: disks, parts of a kernel or a feature's file
 *   "apt", "npm", "yarn", "maven"   the lines of kernel/apt-sources, npm-registry, yarn-hosts and
 *                 maven-repository
 *   "wanted"      [[ARCHIVE, PATH, SHA256, SIZE]]: files of Debian's without which it cannot go on
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "messages/debian.h"

/* Among "files": the devcontainer-feature.json of a feature's archive. */
#define CORDON_UNPACK_FEATURE "feature.json"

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
    char *name;     /* safe to print, but perhaps no name for an image; or NULL */
    GStrv env;      /* each variable once */
    GArray *files;  /* CordonUnpackedFile: all in the spool, and together no larger than it */
    GArray *wanted; /* CordonPoolFile: each beneath its mirror, and of a size within reason */
    GStrv apt, npm, yarn, maven; /* may be empty, never NULL */
    json_t *config; /* only those three, each a short line that is not empty; or NULL */
} CordonUnpackReport;

/* Checks what was printed. An error, the unpacker's own included, is safe to print. */
CordonUnpackReport *cordon_unpack_report_read(const char *bytes, gsize size, guint64 spool_size,
                                              GError **error);
void cordon_unpack_report_free(CordonUnpackReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonUnpackReport, cordon_unpack_report_free)
