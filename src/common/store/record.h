/*
 * The record of a workspace: JSON Lines in its folder, kept after the machine is gone.
 *
 * Every entry has "version", "time" (UTC, ISO 8601) and "event". docs/network.md lists the events.
 * Entries are only ever appended, each with one write, so several processes can add to a record.
 *
 * A request that goes to a server is written twice: as "begin" before it leaves, and as "request"
 * with the same "id" when it is over. Loading makes one entry of the two.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_RECORD_NAME "record.jsonl"

/* Appends an entry for something the user or cordon did. Takes @fields, an object or NULL. */
gboolean cordon_record_add(const char *folder, const char *event, json_t *fields, GError **error);

/* Returns: (transfer full): an array of every entry; empty if there is no record. */
json_t *cordon_record_load(const char *folder, GError **error);
/*
 * The same for the entries from byte *@offset on, which is advanced past them. A "begin" that has
 * no end becomes an "unfinished" request, unless the workspace is @running and it may yet get one.
 */
json_t *cordon_record_load_from(const char *folder, goffset *offset, gboolean running,
                                GError **error);

/* One line for a person, without the time, safe for a terminal. */
char *cordon_record_describe(json_t *entry);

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
