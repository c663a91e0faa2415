/* A change set's manifest: all of the set but its files' bytes and its packs. */
#pragma once

#include "changes/changes.h"

#define CORDON_MANIFEST "manifest.json"
#define CORDON_MANIFEST_VERSION 2

json_t *cordon_manifest_new(const CordonChanges *changes);
CordonChanges *cordon_manifest_read(const json_t *json, const char *folder, GError **error);

/* Writes it for cordon to check, and so without waiting for the disk. */
gboolean cordon_changes_hand_over(const CordonChanges *changes, GError **error);
gboolean cordon_changes_save(CordonChanges *changes, GError **error);

CordonChanges *cordon_changes_load_folder(const char *folder, GError **error);

/* What --json prints. */
json_t *cordon_changes_to_json(const CordonChanges *changes);
