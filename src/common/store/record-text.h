/* Entries of the record as lines for a person. */
#pragma once

#include "store/record-entry.h"

/* What there is to say besides the time and the event, safe for a terminal. It may be empty. */
char *cordon_record_describe(const CordonRecordEntry *entry);
