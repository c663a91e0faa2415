#include "serve/api.h"

#include "base/process.h"
#include "image/library.h"
#include "serve/fault.h"
#include "serve/narrow.h"
#include "serve/query.h"
#include "serve/shown.h"
#include "serve/wishes.h"

#include <string.h>

enum {
    IDEMPOTENCY_KEY_MAX = 255
};

typedef struct {
    const CordonApi *api;
    const CordonCall *call;
    const char *name;       /* what the path's * stood for */
    CordonSandbox *sandbox; /* of that name, for a path in /sandboxes/ */
    json_t *wishes;
    CordonAnswer *answer;
} Turn;

static json_t *show(const Turn *turn, CordonSandbox *sandbox, const char *state)
{
    g_autoptr(json_t) facts = cordon_sandbox_facts(sandbox);

    return cordon_shown_sandbox(cordon_sandbox_id(sandbox), facts, state, turn->api->key);
}

static const CordonTerms *terms_of(const Turn *turn)
{
    return cordon_fleet_terms(turn->api->fleet);
}

static gboolean drops_memory(const Turn *turn)
{
    return json_is_false(json_object_get(turn->wishes, "memory"));
}

/* Returns: the facts of @sandbox that are in @names. */
static json_t *pick_facts(CordonSandbox *sandbox, const char *const *names)
{
    g_autoptr(json_t) facts = cordon_sandbox_facts(sandbox);
    json_t *picked = json_object();

    for (; *names != NULL; names++)
        json_object_set_new(picked, *names, json_deep_copy(json_object_get(facts, *names)));
    return picked;
}

static gboolean inherit_from_snapshot(json_t *wishes, CordonSandbox *snapshot, GError **error)
{
    g_autoptr(json_t) facts = pick_facts(snapshot, CORDON_STRV("envVars", "cpuCount", "memoryMB"));
    json_t *variables = json_object_get(facts, "envVars");

    for (const char *const *size = CORDON_STRV("cpuCount", "memoryMB"); *size != NULL; size++) {
        const json_t *asked = json_object_get(wishes, *size);

        if (asked != NULL && !json_equal(asked, json_object_get(facts, *size)))
            return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                                 "cordon serve does not support another %s than the snapshot's",
                                 *size);
    }
    json_object_update(variables, json_object_get(wishes, "envVars"));
    json_object_set(wishes, "envVars", variables);
    return TRUE;
}

static gboolean read_idempotency_key(const Turn *turn, GError **error)
{
    const char *key = cordon_call_header(turn->call, "idempotency-key");

    if (key == NULL)
        return TRUE;
    if (*key == '\0' || strlen(key) > IDEMPOTENCY_KEY_MAX || !g_str_is_ascii(key))
        return cordon_refuse(error, CORDON_FAULT_INVALID,
                             "Idempotency-Key must be 1 to %d characters of ASCII",
                             IDEMPOTENCY_KEY_MAX);

    g_autofree char *text = json_dumps(turn->wishes, JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    json_object_update_new(turn->wishes,
                           json_pack("{ss ss}", "idempotencyKey", key, "request", digest));
    return TRUE;
}

static gboolean create(const Turn *turn, GError **error)
{
    const char *template = cordon_json_string(turn->wishes, "templateID");
    g_autoptr(CordonSandbox) snapshot = cordon_fleet_find_snapshot(turn->api->fleet, template);

    if (!cordon_narrow_check(terms_of(turn)->policy, turn->wishes, error) ||
        !read_idempotency_key(turn, error) ||
        !(snapshot != NULL ? inherit_from_snapshot(turn->wishes, snapshot, error)
                           : cordon_terms_check_template(terms_of(turn), template, error)))
        return FALSE;

    g_autoptr(CordonSandbox) sandbox =
        cordon_fleet_make(turn->api->fleet, turn->wishes, snapshot, error);
    return sandbox != NULL && cordon_answer_json(turn->answer, 201, show(turn, sandbox, "running"));
}

static gboolean list(const Turn *turn, GError **error)
{
    gboolean snapshots = g_str_equal(turn->call->path, "/snapshots");
    g_autoptr(CordonQuery) query = cordon_query_new(turn->call, error);
    g_autoptr(GPtrArray) all = cordon_fleet_list(turn->api->fleet, snapshots);

    for (guint i = 0; query != NULL && i < all->len; i++) {
        const char *id = cordon_sandbox_id(all->pdata[i]);
        const char *state = cordon_sandbox_state(all->pdata[i]);
        g_autoptr(json_t) facts = cordon_sandbox_facts(all->pdata[i]);

        if (state != NULL)
            cordon_query_offer(query, id, facts, state,
                               snapshots ? cordon_shown_snapshot(id, facts)
                                         : cordon_shown_sandbox(id, facts, state, NULL));
    }
    return query != NULL && cordon_answer_json(turn->answer, 200,
                                               cordon_query_page(query, &turn->answer->next_token));
}

static gboolean describe(const Turn *turn, GError **error)
{
    const char *state = cordon_sandbox_state(turn->sandbox);

    return state != NULL ? cordon_answer_json(turn->answer, 200, show(turn, turn->sandbox, state))
                         : cordon_sandbox_refuse_missing(turn->name, FALSE, error);
}

static gboolean connect_to(const Turn *turn, GError **error)
{
    gboolean resumed;

    return cordon_fleet_connect(turn->api->fleet, turn->sandbox,
                                cordon_json_int(turn->wishes, "timeout"), drops_memory(turn),
                                &resumed, error) &&
           cordon_answer_json(turn->answer, resumed ? 201 : 200,
                              show(turn, turn->sandbox, "running"));
}

static gboolean kill_sandbox(const Turn *turn, GError **error)
{
    return cordon_sandbox_kill(turn->sandbox, error);
}

static gboolean set_timeout(const Turn *turn, GError **error)
{
    return cordon_sandbox_set_timeout(turn->sandbox, cordon_json_int(turn->wishes, "timeout"),
                                      error);
}

static gboolean pause_sandbox(const Turn *turn, GError **error)
{
    return cordon_sandbox_pause(turn->sandbox, !drops_memory(turn),
                                cordon_json_bool(turn->wishes, "requireHealthyGuest"), error);
}

static gboolean set_retention(const Turn *turn, GError **error)
{
    const char *name = "pausedRetentionSeconds";

    return cordon_sandbox_amend(
        turn->sandbox, json_pack("{sO?}", name, json_object_get(turn->wishes, name)), error);
}

static gboolean set_network(const Turn *turn, GError **error)
{
    const char *internet = "allow_internet_access";
    g_autoptr(json_t) changes = json_pack("{sO sO?}", "network", turn->wishes, internet,
                                          json_object_get(turn->wishes, internet));

    json_object_del(turn->wishes, internet);
    return cordon_narrow_check(terms_of(turn)->policy, changes, error) &&
           cordon_sandbox_amend(turn->sandbox, json_incref(changes), error);
}

static gboolean fork_sandbox(const Turn *turn, GError **error)
{
    g_autoptr(json_t) facts = pick_facts(
        turn->sandbox,
        CORDON_STRV("templateID", "metadata", "envVars", "allow_internet_access", "network",
                    "autoPause", "autoPauseMemory", "autoResume", "pausedRetentionSeconds"));

    if (cordon_sandbox_state(turn->sandbox) == NULL)
        return cordon_sandbox_refuse_missing(turn->name, FALSE, error);
    json_object_set(facts, "timeout", json_object_get(turn->wishes, "timeout"));

    json_t *results = json_array();
    for (gint64 i = 0; i < MAX(cordon_json_int(turn->wishes, "count"), 1); i++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(CordonSandbox) copy =
            cordon_fleet_make(turn->api->fleet, facts, turn->sandbox, &failure);

        json_array_append_new(
            results, copy != NULL ? json_pack("{so}", "sandbox", show(turn, copy, "running"))
                                  : json_pack("{so}", "error", cordon_answer_describe(failure)));
    }
    return cordon_answer_json(turn->answer, 201, results);
}

/* It would take the place of that image for every client. */
static gboolean check_snapshot_name(const Turn *turn, const char *name, GError **error)
{
    if (!cordon_image_catalog_check_name(name, NULL))
        return cordon_refuse(error, CORDON_FAULT_INVALID,
                             "\"%.80s\" cannot name a snapshot: use letters, digits and ._-:/@",
                             name);
    return !cordon_terms_check_template(terms_of(turn), name, NULL) ||
           cordon_refuse(error, CORDON_FAULT_EXISTS, "%s names an image; choose another name",
                         name);
}

static gboolean take_snapshot(const Turn *turn, GError **error)
{
    const char *name = cordon_json_string(turn->wishes, "name");
    g_autoptr(json_t) facts = pick_facts(turn->sandbox, CORDON_STRV("envVars"));

    if (name != NULL && !check_snapshot_name(turn, name, error))
        return FALSE;
    json_object_update_new(facts, json_pack("{sb ss ss* sb}", "snapshot", TRUE, "source",
                                            turn->name, "name", name, "boot", drops_memory(turn)));

    g_autoptr(CordonSandbox) earlier =
        name != NULL ? cordon_fleet_find_snapshot(turn->api->fleet, name) : NULL;
    g_autoptr(CordonSandbox) snapshot =
        cordon_fleet_make(turn->api->fleet, facts, turn->sandbox, error);
    if (snapshot == NULL)
        return FALSE;
    /* The name moves on, and the earlier one stays under its ID. */
    if (earlier != NULL)
        cordon_sandbox_amend(earlier, json_pack("{sn}", "name"), NULL);
    return cordon_answer_json(turn->answer, 201,
                              cordon_shown_snapshot(cordon_sandbox_id(snapshot), facts));
}

static gboolean delete_template(const Turn *turn, GError **error)
{
    g_autoptr(CordonSandbox) snapshot = cordon_fleet_find_snapshot(turn->api->fleet, turn->name);

    if (snapshot != NULL)
        return cordon_sandbox_kill(snapshot, error);
    return cordon_terms_check_template(terms_of(turn), turn->name, error) &&
           cordon_refuse(error, CORDON_FAULT_FORBIDDEN,
                         "%s is an image of the host, which only `cordon image rm` deletes",
                         turn->name);
}

static gboolean find_template(const Turn *turn, GError **error)
{
    g_autoptr(CordonSandbox) snapshot = cordon_fleet_find_snapshot(turn->api->fleet, turn->name);

    return (snapshot != NULL || cordon_terms_check_template(terms_of(turn), turn->name, error)) &&
           cordon_answer_json(turn->answer, 200,
                              json_pack("{ss sb}", "templateID", turn->name, "public", FALSE));
}

static const struct {
    const char *method, *path; /* the same with /v2 before it; a * is a name */
    CordonWish body;
    gboolean (*act)(const Turn *turn, GError **error); /* the answer is 204 unless it sets one */
} routes[] = {
    { "POST", "/sandboxes", CORDON_WISH_CREATE, create },
    { "GET", "/sandboxes", CORDON_WISH_NOTHING, list },
    { "GET", "/sandboxes/*", CORDON_WISH_NOTHING, describe },
    { "DELETE", "/sandboxes/*", CORDON_WISH_NOTHING, kill_sandbox },
    { "POST", "/sandboxes/*/connect", CORDON_WISH_CONNECT, connect_to },
    { "POST", "/sandboxes/*/timeout", CORDON_WISH_TIMEOUT, set_timeout },
    { "POST", "/sandboxes/*/pause", CORDON_WISH_PAUSE, pause_sandbox },
    { "POST", "/sandboxes/*/fork", CORDON_WISH_FORK, fork_sandbox },
    { "POST", "/sandboxes/*/snapshots", CORDON_WISH_SNAPSHOT, take_snapshot },
    { "PUT", "/sandboxes/*/network", CORDON_WISH_NETWORK, set_network },
    { "PUT", "/sandboxes/*/paused-retention", CORDON_WISH_RETENTION, set_retention },
    { "GET", "/snapshots", CORDON_WISH_NOTHING, list },
    { "GET", "/templates/aliases/*", CORDON_WISH_NOTHING, find_template },
    { "DELETE", "/templates/*", CORDON_WISH_NOTHING, delete_template },
};

/* Only a template's name may have slashes. Sets @name if the pattern has one. */
static gboolean match(const char *pattern, const char *path, char **name)
{
    const char *star = strchr(pattern, '*');

    if (star == NULL)
        return g_str_equal(pattern, path);
    if (strncmp(pattern, path, (gsize)(star - pattern)) != 0)
        return FALSE;

    const char *start = path + (star - pattern);
    gsize length = strcspn(start, g_str_has_prefix(pattern, "/templates/") ? "" : "/");
    if (length == 0 || !g_str_equal(start + length, star + 1) || g_str_equal(start, "tags"))
        return FALSE;
    *name = g_strndup(start, length);
    return TRUE;
}

gboolean cordon_api_answer(const CordonApi *api, const CordonCall *call, const GByteArray *body,
                           CordonAnswer *answer, GError **error)
{
    const char *path = call->path + (g_str_has_prefix(call->path, "/v2/") ? strlen("/v2") : 0);
    g_autofree char *name = NULL;
    gsize i = 0;

    while (i < G_N_ELEMENTS(routes) &&
           !(g_str_equal(routes[i].method, call->method) && match(routes[i].path, path, &name)))
        i++;
    if (i == G_N_ELEMENTS(routes))
        return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                             "cordon serve does not support %.20s %.200s", call->method,
                             call->path);

    g_autoptr(json_t) wishes = cordon_wishes_read(routes[i].body, body->data, body->len, error);
    g_autoptr(CordonSandbox) sandbox = NULL;
    if (wishes == NULL || (g_str_has_prefix(path, "/sandboxes/") &&
                           (sandbox = cordon_fleet_find(api->fleet, name, FALSE, error)) == NULL))
        return FALSE;
    return routes[i].act(&(Turn){ api, call, name, sandbox, wishes, answer }, error) &&
           (answer->status != 0 || cordon_answer_json(answer, 204, NULL));
}
