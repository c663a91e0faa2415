/* The project's repository on the host, as the review gate uses it. */
#pragma once

#include "git/project.h"

/* How long git may take over one question about a guest's commits. */
#define CORDON_GUEST_GIT_SECONDS 1200

typedef struct {
    CordonProject *project;
    GStrv env;
    CordonGit git;
} CordonRepository;

/*
 * Takes @project; one that is no repository is an error. With @quarantine, the folder of a change
 * set, git also sees that set's objects and writes any new ones there.
 */
CordonRepository *cordon_repository_new(CordonProject *project, const char *quarantine,
                                        GError **error);
void cordon_repository_free(CordonRepository *repository);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonRepository, cordon_repository_free)
void cordon_repository_setenv(CordonRepository *repository, const char *name, const char *value);

/* Runs git with @input (nullable). Output is bounded, since a small pack can hold a vast tree. */
GBytes *cordon_repository_run(const CordonRepository *repository, const char *const *args,
                              const GString *input, GError **error);
/* The same for one line of output, returned without its newline. */
char *cordon_repository_ask(const CordonRepository *repository, const char *const *args,
                            GError **error);
/* The same for many. The last of them is empty, unless there are none. */
GStrv cordon_repository_ask_lines(const CordonRepository *repository, const char *const *args,
                                  const GString *input, GError **error);

gboolean cordon_repository_is_ancestor(const CordonRepository *repository, const char *ancestor,
                                       const char *commit);
