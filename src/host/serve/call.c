#include "serve/call.h"

#include "base/hash.h"

#include <string.h>

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
}

CordonCall *cordon_call_new(const char *method, const char *path)
{
    CordonCall *call = g_new(CordonCall, 1);

    *call = (CordonCall){ g_strdup(method), g_strdup(path), table_new(), table_new() };
    return call;
}

void cordon_call_free(CordonCall *call)
{
    g_free(call->method);
    g_free(call->path);
    g_hash_table_unref(call->headers);
    g_hash_table_unref(call->query);
    g_free(call);
}

/* Takes @name. */
static void add(CordonCall *call, GHashTable *table, char *name, const char *value, gsize size)
{
    g_autofree char *text = g_strndup(size > 0 ? value : "", size);
    const char *before = g_hash_table_lookup(table, name);

    if (strlen(text) != size)
        call->flaw = "a header or parameter holds a NUL";
    g_hash_table_replace(table, name,
                         before != NULL ? g_strconcat(before, ",", text, NULL) : g_strdup(text));
}

void cordon_call_add_header(CordonCall *call, const char *name, const char *value, gsize size)
{
    add(call, call->headers, g_ascii_strdown(name, -1), value, size);

    const char *length = cordon_call_header(call, "content-length");
    if (length != NULL && (strchr(length, ',') || cordon_call_header(call, "transfer-encoding")))
        call->flaw = "the length of the body is given twice";
}

void cordon_call_add_query(CordonCall *call, const char *name, const char *value, gsize size)
{
    if (cordon_call_query(call, name) != NULL && !g_str_equal(name, "state"))
        call->flaw = "a parameter is given twice";
    add(call, call->query, g_strdup(name), value, size);
}

const char *cordon_call_header(const CordonCall *call, const char *name)
{
    return g_hash_table_lookup(call->headers, name);
}

const char *cordon_call_query(const CordonCall *call, const char *name)
{
    return g_hash_table_lookup(call->query, name);
}

gboolean cordon_call_is(const CordonCall *call, const char *method, const char *path)
{
    return g_str_equal(call->method, method) && g_str_equal(call->path, path);
}

gboolean cordon_call_has_type(const CordonCall *call, const char *type)
{
    const char *given = cordon_call_header(call, "content-type");

    return given != NULL && strcspn(given, "; \t") == strlen(type) &&
           g_ascii_strncasecmp(given, type, strlen(type)) == 0;
}

gboolean cordon_call_is_rpc(const CordonCall *call)
{
    return g_str_has_prefix(call->path, "/process.") ||
           g_str_has_prefix(call->path, "/filesystem.");
}

gboolean cordon_call_is_inward(const CordonCall *call)
{
    return cordon_call_is_rpc(call) || g_str_equal(call->path, "/files") ||
           cordon_call_header(call, "e2b-sandbox-id") != NULL;
}
