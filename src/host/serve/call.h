/* The head of a client's request, as the HTTP library has decoded it. */
#pragma once

#include <glib.h>

typedef struct {
    char *method, *path;
    GHashTable *headers; /* names are in lower case; a repeated one's values are joined by commas */
    GHashTable *query;
    const char *flaw; /* (nullable) why it cannot be read in one way only */
} CordonCall;

CordonCall *cordon_call_new(const char *method, const char *path);
void cordon_call_free(CordonCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonCall, cordon_call_free)

/* @value may be NULL, if its @size is 0. */
void cordon_call_add_header(CordonCall *call, const char *name, const char *value, gsize size);
void cordon_call_add_query(CordonCall *call, const char *name, const char *value, gsize size);

/* Each returns NULL for one that is missing. */
const char *cordon_call_header(const CordonCall *call, const char *name);
const char *cordon_call_query(const CordonCall *call, const char *name);

gboolean cordon_call_is(const CordonCall *call, const char *method, const char *path);
/* Whether its Content-Type is @type, with any parameters. */
gboolean cordon_call_has_type(const CordonCall *call, const char *type);
/* Whether it is in the Connect protocol; whether it is for the inside of a sandbox, as those are.
 */
gboolean cordon_call_is_rpc(const CordonCall *call);
gboolean cordon_call_is_inward(const CordonCall *call);
