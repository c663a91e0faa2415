#include "serve/query.h"

#include "base/process.h"
#include "serve/bounds.h"
#include "serve/fault.h"

#include <string.h>

/* Places sort by age and then ID, and a page's token is its last one: none is missed or doubled. */
typedef struct {
    char *place;
    json_t *shown;
} Row;

struct CordonQuery {
    const CordonCall *call;
    GHashTable *metadata;
    GStrv states;
    gint64 started_after;
    guint64 limit;
    gboolean oldest_first;
    GArray *rows;
};

static void row_clear(gpointer data)
{
    g_free(((Row *)data)->place);
    json_decref(((Row *)data)->shown);
}

void cordon_query_free(CordonQuery *query)
{
    g_clear_pointer(&query->metadata, g_hash_table_unref);
    g_strfreev(query->states);
    g_array_unref(query->rows);
    g_free(query);
}

static gboolean refuse(const char *name, const char *what, GError **error)
{
    return cordon_refuse(error, CORDON_FAULT_INVALID, "%s must be %s", name, what);
}

static gboolean read_states(CordonQuery *query, const char *text, GError **error)
{
    query->states = g_strsplit(*text != '\0' ? text : "running,paused", ",", -1);
    for (gsize i = 0; query->states[i] != NULL; i++) {
        if (!g_strv_contains(CORDON_STRV("running", "paused"), query->states[i]))
            return refuse("state", "running or paused", error);
    }
    return TRUE;
}

static gboolean read_time(CordonQuery *query, const char *text, GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time =
        g_utf8_validate(text, -1, NULL) ? g_date_time_new_from_iso8601(text, utc) : NULL;

    if (time != NULL)
        query->started_after =
            g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    return time != NULL || refuse("startedAfter", "a time in ISO 8601", error);
}

static gboolean read_parameter(CordonQuery *query, const char *name, const char *text,
                               GError **error)
{
    if (g_str_equal(name, "state"))
        return read_states(query, text, error);
    if (g_str_equal(name, "startedAfter"))
        return read_time(query, text, error);
    if (g_str_equal(name, "limit"))
        return g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT32, &query->limit, NULL) ||
               refuse(name, "a number above 0", error);
    if (g_str_equal(name, "order")) {
        query->oldest_first = g_str_equal(text, "asc");
        return g_strv_contains(CORDON_STRV("asc", "desc"), text) ||
               refuse(name, "asc or desc", error);
    }
    if (g_str_equal(name, "metadata")) {
        query->metadata = g_uri_parse_params(text, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
        return query->metadata != NULL || refuse(name, "NAME=VALUE pairs, as in a URL", error);
    }
    if (g_str_equal(name, "nextToken"))
        return g_regex_match_simple("^\\d{20}\\w+\\z", text, G_REGEX_RAW, 0) ||
               refuse(name, "the token of the page before", error);
    return g_strv_contains(CORDON_STRV("template", "sandboxID", "name"), name) ||
           cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                         "cordon serve does not support the filter %.80s", name);
}

CordonQuery *cordon_query_new(const CordonCall *call, GError **error)
{
    g_autoptr(CordonQuery) query = g_new(CordonQuery, 1);
    GHashTableIter parameters;
    gpointer name, text;

    *query = (CordonQuery){ .call = call,
                            .limit = CORDON_SERVE_PAGE,
                            .rows = g_array_new(FALSE, FALSE, sizeof(Row)) };
    g_array_set_clear_func(query->rows, row_clear);
    for (g_hash_table_iter_init(&parameters, call->query);
         g_hash_table_iter_next(&parameters, &name, &text);) {
        if (!read_parameter(query, name, text, error))
            return NULL;
    }
    return g_steal_pointer(&query);
}

/* The clients escape each name and value once more than a form would. */
static char *unescape(const char *text)
{
    char *plain = g_uri_unescape_string(text, NULL);

    return plain != NULL ? plain : g_strdup(text);
}

static gboolean has_metadata(const CordonQuery *query, const json_t *facts)
{
    GHashTableIter pairs;
    gpointer key, value;

    for (g_hash_table_iter_init(&pairs, query->metadata);
         g_hash_table_iter_next(&pairs, &key, &value);) {
        g_autofree char *name = unescape(key), *wanted = unescape(value);

        if (g_strcmp0(cordon_json_string(json_object_get(facts, "metadata"), name), wanted) != 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean passes(const CordonQuery *query, const char *filter, const char *value)
{
    const char *wanted = cordon_call_query(query->call, filter);

    return wanted == NULL || g_strcmp0(wanted, value) == 0;
}

static gboolean matches(const CordonQuery *query, const char *id, const json_t *facts,
                        const char *state)
{
    return (query->states == NULL || g_strv_contains((const char *const *)query->states, state)) &&
           (query->metadata == NULL || has_metadata(query, facts)) &&
           cordon_json_int(facts, "startedAt") >= query->started_after &&
           passes(query, "template", cordon_json_string(facts, "templateID")) &&
           passes(query, "sandboxID", cordon_json_string(facts, "source")) &&
           (passes(query, "name", cordon_json_string(facts, "name")) || passes(query, "name", id));
}

static int compare(const CordonQuery *query, const char *one, const char *other)
{
    return query->oldest_first ? strcmp(one, other) : strcmp(other, one);
}

void cordon_query_offer(CordonQuery *query, const char *id, const json_t *facts, const char *state,
                        json_t *shown)
{
    const char *token = cordon_call_query(query->call, "nextToken");
    Row row = {
        g_strdup_printf("%020" G_GINT64_FORMAT "%s", cordon_json_int(facts, "createdAt"), id), shown
    };

    if (matches(query, id, facts, state) && (token == NULL || compare(query, row.place, token) > 0))
        g_array_append_val(query->rows, row);
    else
        row_clear(&row);
}

static int compare_rows(gconstpointer one, gconstpointer other, gpointer query)
{
    return compare(query, ((const Row *)one)->place, ((const Row *)other)->place);
}

json_t *cordon_query_page(CordonQuery *query, char **next_token)
{
    GArray *rows = query->rows;
    guint count = MIN(rows->len, (guint)MIN(query->limit, CORDON_SERVE_PAGE));
    json_t *page = json_array();

    g_array_sort_with_data(rows, compare_rows, query);
    for (guint i = 0; i < count; i++)
        json_array_append(page, g_array_index(rows, Row, i).shown);
    *next_token = count < rows->len ? g_strdup(g_array_index(rows, Row, count - 1).place) : NULL;
    return page;
}
