/*
 * What an entry of the record says. All who read the record read it through this.
 *
 * The fields of traffic are worded by the gateway, which may have fallen to the guest. So one of
 * the wrong type counts as missing, texts are cut, numbers are kept in range, and an event has only
 * the fields that belong to its kind.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_RECORD_TEXT_MAX 8192
#define CORDON_RECORD_SECRETS_MAX 1024
#define CORDON_RECORD_COUNT_MAX (G_GINT64_CONSTANT(1) << 53)
#define CORDON_RECORD_TIME_MAX (G_GINT64_CONSTANT(1) << 55) /* in the year 3111 */

typedef enum {
    CORDON_RECORD_OTHER, /* something else that the user or cordon did */
    CORDON_RECORD_START,
    CORDON_RECORD_RESUME,
    CORDON_RECORD_END,
    CORDON_RECORD_DISCARD,
    CORDON_RECORD_PORT,
    CORDON_RECORD_FULL,
    /* The rest are traffic. */
    CORDON_RECORD_LOOKUP,
    CORDON_RECORD_CONNECTION,
    CORDON_RECORD_BEGIN,
    CORDON_RECORD_REQUEST,
    CORDON_RECORD_RELAY,
} CordonRecordEvent;

/* In order of gravity. */
typedef enum {
    CORDON_RECORD_UNJUDGED,
    CORDON_RECORD_ALLOWED,
    CORDON_RECORD_FAILED,
    CORDON_RECORD_REFUSED,
} CordonRecordVerdict;

/* Texts are valid UTF-8, not escaped, and NULL if missing. Numbers are 0 if missing. */
typedef struct {
    json_t *stored; /* all of it, unchecked: only to be passed on, or shown whole */
    CordonRecordEvent event;
    char *name;  /* of the event */
    gint64 time; /* microseconds since the epoch */

    char *host; /* set if, and only if, this is traffic */
    int port;   /* also of PORT: the host's */
    CordonRecordVerdict verdict;
    char *reason; /* also of END */
    char *rule, *fix;
    char *type; /* of a lookup */
    char *method, *path;
    gboolean tls, tcp, unfinished;
    gboolean has_id, has_status, has_tokens;
    int status; /* HTTP's; of END, the command's */
    gint64 sent, received, input_tokens, output_tokens;
    char *model, *dropped, *warning;
    GStrv secrets; /* their names; never NULL */

    GStrv command; /* of START */
    char *error;   /* of END */
    char *kind;    /* of FULL */
} CordonRecordEntry;

/* Reads @stored, which may be any JSON or NULL, as an entry of the event @name. */
CordonRecordEntry *cordon_record_entry_new(const char *name, json_t *stored);
void cordon_record_entry_free(CordonRecordEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonRecordEntry, cordon_record_entry_free)

/* Returns: what a "begin" and the "request" that ends it have in common. */
char *cordon_record_entry_identify(const CordonRecordEntry *entry);
/* Returns: the unfinished request that stands for a @begin that will never end. */
CordonRecordEntry *cordon_record_entry_unfinished(const CordonRecordEntry *begin);

/* "allowed", as it is stored; "" for none. */
const char *cordon_record_verdict_name(CordonRecordVerdict verdict);

/* Adds counts from entries, however many, without overflow. */
static inline gint64 cordon_record_sum(gint64 total, gint64 count)
{
    return MIN(total + count, CORDON_RECORD_COUNT_MAX);
}
