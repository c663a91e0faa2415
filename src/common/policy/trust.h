/* A project's cordon.yaml and devcontainer.json, and whether the user has accepted these bytes. */
#pragma once

#include "policy/devcontainer.h"
#include "policy/policy.h"

typedef struct {
    char *project;
    CordonYaml *settings; /* NULL if the project has no such file */
    GBytes *bytes;
    GBytes *dockerfile; /* nullable: the one that it names */
    gboolean trusted;
    gboolean dockerfile_changed; /* and that alone ended the trust */
    json_t *entry;               /* what is stored; empty if nothing is */
} CordonProjectFile;

CordonProjectFile *cordon_project_file_read(const char *project, GError **error);
void cordon_project_file_free(CordonProjectFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonProjectFile, cordon_project_file_free)

/* Applies the project's devcontainer.json and then @file, each as far as it is trusted. */
gboolean cordon_project_file_apply(const CordonProjectFile *file, CordonPolicy *policy,
                                   GError **error);

/*
 * Returns: the policy of @file and @devcontainer (nullable, taken) alone, as if both were trusted.
 * Its notices say what their steps may reach.
 */
CordonPolicy *cordon_project_file_try(const CordonProjectFile *file,
                                      CordonDevcontainer *devcontainer, GError **error);

/* Returns: lines on what @devcontainer does when no cordon.yaml overrules it. */
json_t *cordon_trust_describe_alone(const char *project, CordonDevcontainer *devcontainer,
                                    GError **error);

/* In place of a path: the user wants no devcontainer.json. */
#define CORDON_DEVCONTAINER_NONE "none"

/* Returns: (nullable): the devcontainer.json that the user chose, or else the usual one. */
char *cordon_trust_choose_devcontainer(const CordonProjectFile *file);
gboolean cordon_trust_covers(const CordonProjectFile *file, const CordonDevcontainer *devcontainer);

/* Both trust the bytes that were read, whatever the files hold by now. NULL: none is wanted. */
gboolean cordon_trust_grant(CordonProjectFile *file, GError **error);
gboolean cordon_trust_grant_devcontainer(CordonProjectFile *file,
                                         const CordonDevcontainer *devcontainer, GError **error);
gboolean cordon_trust_revoke(const char *project, GError **error);
