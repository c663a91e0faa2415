/* Which sandboxes or snapshots a client's query asks for, and in what order. No I/O. */
#pragma once

#include "base/json.h"
#include "serve/call.h"

typedef struct CordonQuery CordonQuery;

CordonQuery *cordon_query_new(const CordonCall *call, GError **error);
void cordon_query_free(CordonQuery *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonQuery, cordon_query_free)

/* Takes @shown, and keeps it if the query matches. @facts are as in sandbox.h. */
void cordon_query_offer(CordonQuery *query, const char *id, const json_t *facts, const char *state,
                        json_t *shown);
/* Returns: a page of those. Sets @next_token, to NULL for the last. */
json_t *cordon_query_page(CordonQuery *query, char **next_token);
