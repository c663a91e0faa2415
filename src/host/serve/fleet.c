#include "serve/fleet.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/mutex.h"
#include "base/notice.h"
#include "print/print.h"
#include "serve/fault.h"

#include <string.h>

struct CordonFleet {
    const CordonSandboxSite *site;
    GThreadPool *expiries;
    GMutex lock;
    GCond made;
    GHashTable *members; /* by ID */
    GHashTable *making;  /* the idempotency keys of those that are being made */
};

static void expire(gpointer sandbox, gpointer unused G_GNUC_UNUSED)
{
    cordon_print_notices();
    cordon_sandbox_expire(sandbox);
    cordon_sandbox_unref(sandbox);
}

static void add(CordonFleet *fleet, CordonSandbox *sandbox)
{
    CORDON_HOLD(&fleet->lock);

    g_hash_table_insert(fleet->members, (char *)cordon_sandbox_id(sandbox),
                        cordon_sandbox_ref(sandbox));
}

static void load(CordonFleet *fleet, const char *file)
{
    g_autofree char *id = g_strndup(file, strcspn(file, "."));
    g_autoptr(GError) error = NULL;

    if (!g_str_equal(file + strlen(id), ".json"))
        return;

    g_autoptr(CordonSandbox) sandbox = cordon_sandbox_load(fleet->site, id, &error);
    if (sandbox != NULL)
        add(fleet, sandbox);
    else
        cordon_tell("%s is left as it is: %s", id, error->message);
}

CordonFleet *cordon_fleet_open(const CordonSandboxSite *site, GError **error)
{
    g_auto(GStrv) files = cordon_list_folder(site->folder, error);

    if (files == NULL)
        return NULL;

    CordonFleet *fleet = g_new0(CordonFleet, 1);
    fleet->site = site;
    fleet->expiries = g_thread_pool_new(expire, NULL, -1, FALSE, NULL);
    g_mutex_init(&fleet->lock);
    g_cond_init(&fleet->made);
    fleet->members = g_hash_table_new_full(cordon_hash_string, g_str_equal, NULL,
                                           (GDestroyNotify)cordon_sandbox_unref);
    fleet->making = g_hash_table_new(cordon_hash_string, g_str_equal);
    for (gsize i = 0; files[i] != NULL; i++)
        load(fleet, files[i]);
    return fleet;
}

const CordonTerms *cordon_fleet_terms(const CordonFleet *fleet)
{
    return fleet->site->terms;
}

static gboolean is_a(CordonSandbox *sandbox, gboolean snapshot)
{
    g_autoptr(json_t) facts = cordon_sandbox_facts(sandbox);

    return !cordon_sandbox_is_gone(sandbox) && cordon_json_bool(facts, "snapshot") == snapshot;
}

GPtrArray *cordon_fleet_list(CordonFleet *fleet, gboolean snapshots)
{
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_sandbox_unref);
    GHashTableIter members;
    gpointer sandbox;
    CORDON_HOLD(&fleet->lock);

    for (g_hash_table_iter_init(&members, fleet->members);
         g_hash_table_iter_next(&members, NULL, &sandbox);) {
        if (is_a(sandbox, snapshots))
            g_ptr_array_add(list, cordon_sandbox_ref(sandbox));
    }
    return list;
}

static CordonSandbox *find_by_id(CordonFleet *fleet, const char *id, gboolean snapshot)
{
    CORDON_HOLD(&fleet->lock);
    CordonSandbox *sandbox = g_hash_table_lookup(fleet->members, id);

    return sandbox != NULL && is_a(sandbox, snapshot) ? cordon_sandbox_ref(sandbox) : NULL;
}

/* Returns: the newest that is ready and has that fact. */
static CordonSandbox *find_by_fact(CordonFleet *fleet, gboolean snapshot, const char *fact,
                                   const char *value)
{
    g_autoptr(GPtrArray) list = cordon_fleet_list(fleet, snapshot);
    CordonSandbox *found = NULL;
    gint64 newest = 0;

    for (guint i = 0; i < list->len; i++) {
        g_autoptr(json_t) facts = cordon_sandbox_facts(list->pdata[i]);

        if (g_strcmp0(cordon_json_string(facts, fact), value) == 0 &&
            cordon_json_bool(facts, "ready") && cordon_json_int(facts, "createdAt") > newest) {
            found = list->pdata[i];
            newest = cordon_json_int(facts, "createdAt");
        }
    }
    return found != NULL ? cordon_sandbox_ref(found) : NULL;
}

CordonSandbox *cordon_fleet_find(CordonFleet *fleet, const char *id, gboolean inward,
                                 GError **error)
{
    CordonSandbox *sandbox = find_by_id(fleet, id, FALSE);

    if (sandbox == NULL)
        cordon_sandbox_refuse_missing(id, inward, error);
    return sandbox;
}

CordonSandbox *cordon_fleet_find_snapshot(CordonFleet *fleet, const char *name)
{
    CordonSandbox *snapshot = find_by_id(fleet, name, TRUE);

    return snapshot != NULL ? snapshot : find_by_fact(fleet, TRUE, "name", name);
}

/* The quota hears nothing of a machine that others stop or remove, so a refusal is checked. */
static void recount(CordonFleet *fleet)
{
    for (gboolean snapshots = FALSE; snapshots <= TRUE; snapshots++) {
        g_autoptr(GPtrArray) list = cordon_fleet_list(fleet, snapshots);

        for (guint i = 0; i < list->len; i++)
            cordon_sandbox_recount(list->pdata[i]);
    }
}

void cordon_fleet_make_room(CordonFleet *fleet, CordonSandbox *sandbox)
{
    g_autoptr(json_t) facts = cordon_sandbox_facts(sandbox);

    if (cordon_json_bool(facts, "paused"))
        recount(fleet);
}

gboolean cordon_fleet_connect(CordonFleet *fleet, CordonSandbox *sandbox, gint64 seconds,
                              gboolean boot, gboolean *resumed, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (cordon_sandbox_connect(sandbox, seconds, boot, resumed, &failure))
        return TRUE;
    if (cordon_fault_of(failure) != CORDON_FAULT_LIMIT) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    recount(fleet);
    return cordon_sandbox_connect(sandbox, seconds, boot, resumed, error);
}

static CordonSandbox *make(CordonFleet *fleet, const json_t *facts, CordonSandbox *source,
                           GError **error)
{
    g_autoptr(CordonSandbox) sandbox = cordon_sandbox_new(fleet->site, facts, NULL);

    if (sandbox == NULL) {
        recount(fleet);
        if ((sandbox = cordon_sandbox_new(fleet->site, facts, error)) == NULL)
            return NULL;
    }
    gboolean made = cordon_sandbox_make(sandbox, source, error);
    /* The sweep sees to whatever a failure has left. */
    add(fleet, sandbox);
    return made ? g_steal_pointer(&sandbox) : NULL;
}

/* Or a client that asks for a closed network could be given a sandbox with an open one. */
static gboolean check_repeat(CordonSandbox *earlier, const json_t *facts, GError **error)
{
    g_autoptr(json_t) before = cordon_sandbox_facts(earlier);

    return json_equal(json_object_get(before, "request"), json_object_get(facts, "request")) ||
           cordon_refuse(error, CORDON_FAULT_EXISTS,
                         "this idempotency key made %s with other options; use a new key",
                         cordon_sandbox_id(earlier));
}

static void claim_key(CordonFleet *fleet, const char *key)
{
    CORDON_HOLD(&fleet->lock);

    while (g_hash_table_contains(fleet->making, key))
        g_cond_wait(&fleet->made, &fleet->lock);
    g_hash_table_add(fleet->making, (char *)key);
}

static void release_key(CordonFleet *fleet, const char *key)
{
    CORDON_HOLD(&fleet->lock);

    g_hash_table_remove(fleet->making, key);
    g_cond_broadcast(&fleet->made);
}

CordonSandbox *cordon_fleet_make(CordonFleet *fleet, const json_t *facts, CordonSandbox *source,
                                 GError **error)
{
    const char *key = cordon_json_string(facts, "idempotencyKey");

    if (key == NULL)
        return make(fleet, facts, source, error);
    claim_key(fleet, key);
    CordonSandbox *sandbox = find_by_fact(fleet, FALSE, "idempotencyKey", key);
    if (sandbox == NULL)
        sandbox = make(fleet, facts, source, error);
    else if (!check_repeat(sandbox, facts, error))
        g_clear_pointer(&sandbox, cordon_sandbox_unref);
    release_key(fleet, key);
    return sandbox;
}

void cordon_fleet_sweep(CordonFleet *fleet)
{
    GHashTableIter members;
    gpointer sandbox;
    CORDON_HOLD(&fleet->lock);

    for (g_hash_table_iter_init(&members, fleet->members);
         g_hash_table_iter_next(&members, NULL, &sandbox);) {
        if (cordon_sandbox_is_gone(sandbox))
            g_hash_table_iter_remove(&members);
        else if (cordon_sandbox_falls_due(sandbox))
            g_thread_pool_push(fleet->expiries, cordon_sandbox_ref(sandbox), NULL);
    }
}
