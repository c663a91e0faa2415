#include "gateway/pool.h"

#include "base/mutex.h"

/* A burst of short requests then shares a few connections, while long ones still get one each. */
#define DIALS_MAX 4
/* Idle connections count against a budget that the guest's other connections need too. */
#define IDLE_MAX 8

typedef struct {
    CordonUpstream *upstream;
    guint users;
    gboolean spent;
} Member;

struct CordonPool {
    CordonConnection *connection;
    GMutex lock; /* over the rest */
    GCond changed;
    GArray *members;
    guint dialling, users;
    gboolean http1_only;
    gboolean unshared; /* the latest connection speaks HTTP/1.1, so the next will */
    guint failures;
    GError *failure; /* the latest of them, and whether it was a refusal */
    gboolean refused;
};

CordonPool *cordon_pool_new(CordonConnection *connection)
{
    CordonPool *pool = g_new0(CordonPool, 1);

    pool->connection = connection;
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->changed);
    pool->members = g_array_new(FALSE, FALSE, sizeof(Member));
    return pool;
}

static Member *member_at(const CordonPool *pool, guint index)
{
    return &g_array_index(pool->members, Member, index);
}

static void drop(CordonPool *pool, guint index)
{
    cordon_upstream_free(member_at(pool, index)->upstream);
    g_array_remove_index(pool->members, index);
    cordon_gateway_release_upstream(pool->connection->gateway);
}

void cordon_pool_free(CordonPool *pool)
{
    while (pool->members->len > 0)
        drop(pool, pool->members->len - 1);
    g_array_unref(pool->members);
    g_clear_error(&pool->failure);
    g_cond_clear(&pool->changed);
    g_mutex_clear(&pool->lock);
    g_free(pool);
}

/* A request past the server's limit would wait for another to end, which a watch never does. */
static gboolean has_room(const Member *member)
{
    CordonHttp2 *session = member->upstream->session;

    return member->users == 0 || (session && member->users < cordon_http2_wait_capacity(session));
}

/* Prefers the newest, which a server is least likely to be closing. */
static CordonUpstream *take_open(CordonPool *pool, gboolean http1)
{
    for (guint i = pool->members->len; i-- > 0;) {
        Member *member = member_at(pool, i);
        gboolean shared = member->upstream->session != NULL;

        if (!has_room(member))
            continue;
        member->spent |= !cordon_upstream_is_open(member->upstream);
        if (!member->spent && !(shared && http1)) {
            member->users++;
            pool->users++;
            return member->upstream;
        }
        if (member->users == 0)
            drop(pool, i);
    }
    return NULL;
}

/* A request that is alone always may. Others can wait their turn. */
static gboolean may_dial(CordonPool *pool)
{
    return pool->dialling < (pool->unshared ? DIALS_MAX : 1) &&
           cordon_gateway_reserve_upstream(pool->connection->gateway,
                                           pool->dialling + pool->users == 0);
}

/* Lets go of the lock meanwhile. */
static CordonUpstream *dial(CordonPool *pool, gboolean http1)
{
    g_autoptr(GError) error = NULL;
    gboolean refused;

    pool->dialling++;
    g_mutex_unlock(&pool->lock);
    CordonUpstream *upstream = cordon_upstream_open(pool->connection, http1, &refused, &error);
    g_mutex_lock(&pool->lock);
    pool->dialling--;
    g_cond_broadcast(&pool->changed);
    if (!upstream) {
        cordon_gateway_release_upstream(pool->connection->gateway);
        g_clear_error(&pool->failure);
        pool->failure = g_steal_pointer(&error);
        pool->refused = refused;
        pool->failures++;
        return NULL;
    }
    pool->unshared = !upstream->session;
    pool->http1_only |= pool->unshared && !http1;
    pool->users++;
    g_array_append_vals(pool->members, &(Member){ upstream, .users = 1 }, 1);
    return upstream;
}

CordonUpstream *cordon_pool_take(CordonPool *pool, gboolean websocket, gboolean *reused,
                                 gboolean *refused, GError **error)
{
    CORDON_HOLD(&pool->lock);

    /* Those who wait for a dial share its failure, or a dead server would cost each a time-out. */
    for (guint failures = pool->failures; pool->failures == failures;) {
        gboolean http1 = websocket || pool->http1_only;
        CordonUpstream *upstream = take_open(pool, http1);

        *reused = upstream != NULL;
        if (!upstream && !may_dial(pool))
            g_cond_wait(&pool->changed, &pool->lock);
        else if (upstream || (upstream = dial(pool, http1)))
            return upstream;
    }
    *refused = pool->refused;
    g_propagate_error(error, g_error_copy(pool->failure));
    return NULL;
}

static guint count_idle(const CordonPool *pool)
{
    guint count = 0;

    for (guint i = 0; i < pool->members->len; i++)
        count += member_at(pool, i)->users == 0;
    return count;
}

void cordon_pool_give_back(CordonPool *pool, CordonUpstream *upstream, gboolean fit)
{
    CORDON_HOLD(&pool->lock);
    guint index = 0;

    while (member_at(pool, index)->upstream != upstream)
        index++;
    Member *member = member_at(pool, index);
    member->spent |= !fit;
    pool->users--;
    if (--member->users == 0 && (member->spent || count_idle(pool) > IDLE_MAX))
        drop(pool, index);
    g_cond_broadcast(&pool->changed);
}

void cordon_pool_avoid_http2(CordonPool *pool)
{
    CORDON_HOLD(&pool->lock);

    pool->http1_only = TRUE;
}
