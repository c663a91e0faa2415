/*
 * Reading the record. Each function returns an array of CordonRecordEntry, in which a request
 * stands once. Lines that are damaged or overlong are passed over.
 */
#pragma once

#include <stdio.h>

#include "store/record-entry.h"

/* Every entry of the record in @folder; none if there is no record. */
GPtrArray *cordon_record_load(const char *folder, GError **error);
/*
 * The entries from byte *@offset on, which is advanced past them. A "begin" that has no end becomes
 * an unfinished request, unless the workspace is @running and it may yet get one.
 */
GPtrArray *cordon_record_load_from(const char *folder, goffset *offset, gboolean running,
                                   GError **error);
/* The same from where @file stands. Returns: NULL if a newer cordon wrote it. */
GPtrArray *cordon_record_read(FILE *file, goffset *offset, gboolean running);
