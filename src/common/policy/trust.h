/* A project's cordon.yaml, and whether the user has accepted exactly these bytes. */
#pragma once

#include "policy/yaml.h"

typedef struct {
    char *project;
    CordonYaml *settings; /* NULL if the project has no such file */
    GBytes *bytes;
    gboolean trusted;
} CordonProjectFile;

CordonProjectFile *cordon_project_file_read(const char *project, GError **error);
void cordon_project_file_free(CordonProjectFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonProjectFile, cordon_project_file_free)

/* Checks the file as it would apply once trusted. Returns: the notices that a run would print. */
char **cordon_project_file_check(const CordonProjectFile *file, GError **error);

/* Trusts the bytes that were read, whatever the file holds by now. */
gboolean cordon_trust_grant(const CordonProjectFile *file, GError **error);
gboolean cordon_trust_revoke(const char *project, GError **error);
