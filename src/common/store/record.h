/*
 * The record of a workspace: JSON Lines in its folder, kept after the machine is gone.
 *
 * Every entry has "version", "time" (UTC, ISO 8601) and "event". docs/network.md lists the events.
 * Entries are only ever appended, each with one write, so several processes can add to a record.
 *
 * A request that goes to a server is written twice: as "begin" before it leaves, and as "request"
 * with the same "id" when it is over. store/record-read.h makes one entry of the two.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_RECORD_NAME "record.jsonl"
#define CORDON_RECORD_VERSION 1

/* Appends an entry for something the user or cordon did. Takes @fields, an object or NULL. */
gboolean cordon_record_add(const char *folder, const char *event, json_t *fields, GError **error);

/* The writer for entries that the guest causes, which have a ration. Not thread-safe. */
typedef struct CordonRecord CordonRecord;

CordonRecord *cordon_record_open(const char *folder, GError **error);
/*
 * Takes @fields; a "begin" gains its "id" there. Returns: FALSE once the ration is used up, and
 * entries are counted instead of written.
 */
gboolean cordon_record_add_rationed(CordonRecord *record, const char *event, json_t *fields);
/* Writes how many entries were left out, if any were. */
void cordon_record_close(CordonRecord *record);
