/*
 * One connection of the guest's, served on a thread of its own. Over HTTP/2 each request has a
 * further thread, so what changes after the first of them has begun is atomic or locked.
 */
#pragma once

#include "base/message.h"
#include "gateway/credentials.h"
#include "gateway/gateway.h"
#include "gateway/sieve.h"
#include "messages/gateway.h"

#define CORDON_DENIED_REASON "a deny rule refuses it"

typedef struct {
    CordonGateway *gateway;
    char *host;
    guint16 port;
    CordonGatewayRoute route;
    gint refusal_recorded;
    int line;         /* to the supervisor */
    GMutex line_lock; /* from a question until its answer */
    CordonLink *guest;
    gboolean http2;         /* is what the guest speaks */
    GArray *keys;           /* CordonKey: the secrets bound to this endpoint */
    CordonBlanker *blanker; /* of those; NULL if there are none */
    GArray *accepted;       /* CordonKey: the only credentials it may get; NULL: any */
    CordonSieve *sieve;     /* of the login's tokens; NULL if there is no login */
    gboolean takes_token;   /* this is the login's provider, and not its port for plain HTTP */
    gboolean misnamed;      /* the TLS handshake did not name @host */
} CordonConnection;

/* Takes @stream and @line. */
CordonConnection *cordon_connection_new(CordonGateway *gateway, const char *host, guint16 port,
                                        CordonGatewayRoute route, int stream, int line);
void cordon_connection_free(CordonConnection *connection);

/* Returns: (transfer none): the sieve that all that the guest sends must pass, or NULL. */
CordonSieve *cordon_connection_sieve(const CordonConnection *connection);

/* Returns: the start of a record entry about this connection. */
json_t *cordon_connection_entry(const CordonConnection *connection);
/* Records that no rule grants it, if that has not been done. @rule is as below. */
void cordon_connection_record_ungranted(CordonConnection *connection, const char *rule);
/* Marks @entry as "refused" or "failed". @rule, which may be NULL, is what would grant it. */
void cordon_entry_deny(json_t *entry, const char *verdict, const char *reason, const char *rule);
/* Sets a text that the guest or a server had a hand in, cut to a length. NULL sets nothing. */
void cordon_entry_set_text(json_t *entry, const char *key, const char *text);

/* Sends @question, which it takes, to the supervisor, and waits for the answer. */
gboolean cordon_connection_ask(CordonConnection *connection, json_t *question,
                               CordonMessage *answer, GError **error);
/* Waits until @entry is in the record, and gives it the "id" that it got there, if any. */
gboolean cordon_connection_announce(CordonConnection *connection, const char *event, json_t *entry);
