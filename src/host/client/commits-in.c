/*
 * The base takes the commits for the user's before they are sent, so that they never come back as
 * the guest's work. It learns of the refs only afterwards, so that a sync that is cut short, or
 * finds a branch in use, can simply be run again.
 */
#include "client/commits-in.h"

#include <string.h>
#include <sys/file.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "client/sync-git.h"
#include "project/delivery.h"
#include "project/later.h"
#include "store/record.h"

typedef struct {
    const CordonSession *session;
    const CordonDelivery *delivery;
    CordonGiven *given;
    GPtrArray *sent; /* CordonSentRef, in the order of the orders */
    GString *orders;
} Sending;

static void sent_free(gpointer data)
{
    CordonSentRef *sent = data;

    g_free(sent->name);
    g_free(sent->id);
    g_free(sent->aside);
    g_free(sent->branch);
    g_free(sent);
}

static const char *or_none(const char *word)
{
    return word != NULL ? word : "-";
}

static gboolean is_head(const CordonSentRef *sent)
{
    return g_str_equal(sent->name, "HEAD");
}

static void order_each(GString *orders, const char *verb, char *const *words, guint count)
{
    for (guint i = 0; i < count; i++) {
        if (*words[i] != '\0')
            g_string_append_printf(orders, "%s %s\n", verb, words[i]);
    }
}

static void order_lines(GString *orders, const char *verb, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text != NULL ? text : "", "\n", -1);

    order_each(orders, verb, lines, g_strv_length(lines));
}

static CordonSentRef *add_sent(Sending *sending, const char *name, const char *id, const char *old)
{
    CordonSentRef *sent = g_new(CordonSentRef, 1);

    *sent = (CordonSentRef){ g_strdup(name), g_strdup(id) };
    g_ptr_array_add(sending->sent, sent);
    cordon_given_remember(sending->given, name, old);
    cordon_given_remember(sending->given, name, id);
    return sent;
}

static void order_ref(Sending *sending, const char *name)
{
    const char *id = g_hash_table_lookup(sending->delivery->refs, name);
    const char *old = g_hash_table_lookup(sending->given->refs, name);

    add_sent(sending, name, id, old);
    g_string_append_printf(sending->orders, "ref %s %s %s %s\n", name, id, or_none(old),
                           g_strcmp0(name, sending->delivery->branch) == 0 ? "head" : "-");
}

static void order_head(Sending *sending)
{
    const CordonDelivery *delivery = sending->delivery;
    const CordonGiven *given = sending->given;

    if (delivery->head == NULL || (g_strcmp0(delivery->head, given->host_head) == 0 &&
                                   g_strcmp0(delivery->branch, given->host_branch) == 0))
        return;
    add_sent(sending, "HEAD", delivery->head, given->host_head)->branch =
        g_strdup(delivery->branch);
    g_string_append_printf(sending->orders, "head %s %s %s %s\n", or_none(delivery->branch),
                           delivery->head, or_none(given->host_head), or_none(given->host_branch));
}

/* HEAD needs its branch to be there, and the branch that it leaves is then free to move. */
static void write_orders(Sending *sending)
{
    const CordonDelivery *delivery = sending->delivery;
    g_autoptr(GPtrArray) names = cordon_path_keys(delivery->refs);
    GStrv staged = sending->given->staged;

    order_each(sending->orders, "filler", (char **)delivery->withheld->pdata,
               delivery->withheld->len);
    order_lines(sending->orders, "absent", delivery->absent->str);
    order_lines(sending->orders, "shallow", delivery->shallow);
    order_each(sending->orders, "staged", staged, g_strv_length(staged));
    if (delivery->branch != NULL && g_hash_table_contains(delivery->refs, delivery->branch))
        order_ref(sending, delivery->branch);
    order_head(sending);
    for (guint i = 0; i < names->len; i++) {
        if (g_strcmp0(names->pdata[i], delivery->branch) != 0)
            order_ref(sending, names->pdata[i]);
    }
}

static void note_head(CordonGiven *given, const CordonSentRef *sent)
{
    g_free(given->host_head);
    g_free(given->host_branch);
    given->host_head = g_strdup(sent->id);
    given->host_branch = g_strdup(sent->branch);
    if (sent->follow == CORDON_FOLLOW_DIVERGED)
        return;
    /* A detached HEAD has no ref whose move would restart its trail. */
    if (sent->branch == NULL && (sent->follow == CORDON_FOLLOW_MOVED || !given->detached))
        cordon_given_restart_trail(given, NULL, sent->id);
    cordon_given_extend_trail(given, sent->branch, sent->id);
    g_free(given->followed);
    g_free(given->followed_branch);
    given->followed = g_strdup(sent->id);
    given->followed_branch = g_strdup(sent->branch);
    given->detached = sent->branch == NULL;
}

static void note(CordonGiven *given, CordonSentRef *sent, const char *remote)
{
    gboolean stayed = sent->follow == CORDON_FOLLOW_DIVERGED || sent->follow == CORDON_FOLLOW_BUSY;

    if (stayed && !is_head(sent))
        sent->aside = g_strconcat(
            remote, "/",
            sent->name + strlen(cordon_ref_is_branch(sent->name) ? "refs/heads/" : "refs/"), NULL);
    if (sent->follow == CORDON_FOLLOW_BUSY)
        return;
    /* That is the user's move, so what the branch no longer has was not dropped by the guest. */
    if (sent->follow == CORDON_FOLLOW_MOVED && cordon_ref_is_branch(sent->name))
        cordon_given_restart_trail(given, sent->name, sent->id);
    if (is_head(sent))
        note_head(given, sent);
    else
        g_hash_table_replace(given->refs, g_strdup(sent->name), g_strdup(sent->id));
}

static gboolean deliver(Sending *sending, gboolean hold, GError **error)
{
    const CordonDelivery *delivery = sending->delivery;
    const char *remote = delivery->has_host_remote ? "cordon-host" : "host";
    g_autofree char *aside = g_strconcat("refs/remotes/", remote, NULL);
    const CordonGitOrders orders = { sending->orders, sending->sent->len, aside, hold };
    g_autofree CordonFollow *followed = g_new(CordonFollow, orders.count);

    if ((delivery->pack >= 0 &&
         !cordon_sync_git_pack(sending->session, delivery->pack, delivery->partial, error)) ||
        !cordon_sync_git_follow(sending->session, &orders, followed, error))
        return FALSE;
    for (guint i = 0; i < orders.count; i++) {
        CordonSentRef *sent = sending->sent->pdata[i];

        sent->follow = followed[i];
        note(sending->given, sent, remote);
    }
    return TRUE;
}

static CordonDelivery *prepare(const CordonSession *session, const CordonBase *base, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autoptr(CordonPolicy) policy = cordon_later_policy(cordon_session_policy(session), error);
    cordon_autofd int caches = policy != NULL ? cordon_caches_lock(LOCK_SH, error) : -1;

    if (caches < 0)
        return NULL;
    g_ptr_array_set_size(policy->ro, 0);
    return cordon_delivery_new(workspace->project, policy, workspace->name, base, error);
}

GPtrArray *cordon_commits_send(const CordonSession *session, gboolean hold, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autofree char *lock_file = cordon_workspace_path(workspace, "collect.lock");
    cordon_autofd int collecting = cordon_lock(lock_file, LOCK_EX, error);
    cordon_autofd int lock = collecting >= 0 ? cordon_base_lock_given(workspace->dir, error) : -1;
    g_autoptr(CordonBase) base = lock >= 0 ? cordon_base_load(workspace->dir, error) : NULL;
    g_autoptr(GPtrArray) sent = g_ptr_array_new_with_free_func(sent_free);

    if (base == NULL)
        return NULL;
    if (!cordon_base_has_history(base))
        return g_steal_pointer(&sent);

    g_autoptr(CordonDelivery) delivery = prepare(session, base, error);
    g_autoptr(GString) orders = g_string_new(NULL);
    Sending sending = { session, delivery, cordon_base_edit_given(base), sent, orders };

    if (delivery == NULL)
        return NULL;
    write_orders(&sending);
    if (sent->len == 0)
        return g_steal_pointer(&sent);
    cordon_given_withhold(sending.given, delivery->withheld);
    if (!cordon_base_save_given(base, error) || !deliver(&sending, hold, error) ||
        !cordon_base_save_given(base, error))
        return NULL;
    cordon_record_add(workspace->dir, "sync", json_pack("{si si}", "count", 0, "refs", sent->len),
                      NULL);
    return g_steal_pointer(&sent);
}
