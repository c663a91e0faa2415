/* Making files for the catalog out of sight, and the locks that go with it. */
#pragma once

#include <glib.h>

/* A folder in incoming/. While one exists nothing is pruned. Freeing it deletes what is left. */
typedef struct {
    char *folder;
    int lock;
} CordonStage;

CordonStage *cordon_stage_new(GError **error);
void cordon_stage_free(CordonStage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonStage, cordon_stage_free)

/* If no stage exists, clears incoming/ and returns a lock that keeps it so. Else -1. */
int cordon_stage_exclude(void);

/* Returns: a descriptor for a new file, made with its parent folders, or -1. */
int cordon_stage_create(const CordonStage *stage, const char *name, GError **error);
/* Both return the permanent path: of the disk @name, and of the folder "kernel". */
char *cordon_stage_keep_disk(const CordonStage *stage, const char *name, GError **error);
char *cordon_stage_keep_kernel(const CordonStage *stage, GError **error);

/* Waits, with a line about @title, until no other process is making @key. Returns: the lock. */
int cordon_stage_claim(const char *key, const char *title, GError **error);
