#include "batch/order.h"

#include "agent/agent.h"
#include "base/error.h"
#include "base/path.h"
#include "base/wildcard.h"
#include "client/prepare.h"
#include "client/session-changes.h"
#include "discover/project.h"
#include "image/library.h"
#include "os/os.h"
#include "policy/inline.h"
#include "policy/settings.h"
#include "project/hide.h"
#include "vm/machine.h"

#include <string.h>

/* Not left to the host, as a run's are: room is found for a task before its host is known. */
#define DEFAULT_CPUS 1
#define DEFAULT_MEMORY (G_GUINT64_CONSTANT(2) << 30)

void cordon_batch_order_free(CordonBatchOrder *order)
{
    g_clear_pointer(&order->task, cordon_batch_task_free);
    g_free(order->file);
    g_free(order->folder);
    g_free(order->results);
    g_free(order);
}

void cordon_batch_order_write(const CordonBatchOrder *order, FILE *orders)
{
    g_autoptr(json_t) json = json_pack(
        "{sO so so so sb}", "task", order->task->json, "file", cordon_json_from_bytes(order->file),
        "folder", cordon_json_from_bytes(order->folder), "results",
        cordon_json_from_bytes(order->results), "on_cluster", order->on_cluster);

    json_dumpf(json, orders, JSON_COMPACT);
    fputc('\n', orders);
}

CordonBatchOrder *cordon_batch_order_read(const char *orders, gint64 offset, GError **error)
{
    g_autoptr(CordonBatchOrder) order = g_new0(CordonBatchOrder, 1);
    FILE *file = fopen(orders, "re");

    if (file == NULL) {
        cordon_fail_errno(error, "cannot read %s, which every node must see", orders);
        return NULL;
    }

    g_autoptr(json_t) json =
        fseeko(file, offset, SEEK_SET) == 0 ? json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    fclose(file);
    if (json_object_get(json, "task") == NULL) {
        cordon_fail(error, "%s is damaged; run the batch again", orders);
        return NULL;
    }
    order->task = cordon_batch_task_new(json_object_get(json, "task"), error);
    order->file = cordon_json_to_bytes(json_object_get(json, "file"));
    order->folder = cordon_json_to_bytes(json_object_get(json, "folder"));
    order->results = cordon_json_to_bytes(json_object_get(json, "results"));
    order->on_cluster = cordon_json_bool(json, "on_cluster");
    return order->task != NULL ? g_steal_pointer(&order) : NULL;
}

void cordon_batch_terms_clear(CordonBatchTerms *terms)
{
    g_free(terms->settings);
    g_clear_pointer(&terms->policy, cordon_policy_free);
    g_clear_pointer(&terms->profile, cordon_profile_free);
}

/* It decides which other settings are read, so it is looked for among the flags. */
static gboolean is_untrusted(const CordonBatchTask *task)
{
    const json_t *value = json_object_get(task->settings, "untrusted");
    gboolean on = json_is_true(value);

    if (json_is_string(value))
        cordon_setting_parse_switch(json_string_value(value), &on, NULL);
    return on;
}

static gboolean load_policy(CordonBatchTerms *terms, const CordonBatchTask *task, const char *root,
                            GError **error)
{
    if (task->agent == NULL)
        return (terms->policy = cordon_policy_load(terms->flags, root, NULL, error)) != NULL;
    terms->profile = cordon_profile_load(task->agent, error);
    if (terms->profile != NULL)
        terms->policy =
            cordon_agent_policy(terms->profile, terms->flags, root, &terms->access, error);
    return terms->policy != NULL && cordon_agent_check_access(terms->profile, terms->access, error);
}

/* Or each task would see the answers of those before it, and have more to pack. */
static gboolean hide_results(CordonPolicy *policy, const char *results, GError **error)
{
    if (g_str_equal(results, policy->project))
        return cordon_fail(error,
                           "the results would lie among the files of %s; give -o a folder "
                           "of their own",
                           policy->project);
    if (!cordon_path_is_within(results, policy->project))
        return TRUE;

    g_autofree char *quoted = cordon_wildcard_quote(results + strlen(policy->project));
    g_autofree char *pattern = g_strconcat(quoted, "/", NULL);
    return cordon_policy_add_hide(policy, pattern, "-o", CORDON_HIDE_STANDING, error);
}

gboolean cordon_batch_terms_load(CordonBatchTerms *terms, const CordonBatchOrder *order,
                                 GError **error)
{
    g_autofree char *root = cordon_project_find_root(order->folder, error);

    terms->settings = cordon_inline_settings(order->file, order->task->settings);
    terms->flags[0] = (CordonFlag){ CORDON_FLAG_INLINE, terms->settings };
    terms->flags[1] = (CordonFlag){ is_untrusted(order->task) ? "untrusted" : NULL, NULL };
    if (root == NULL || !load_policy(terms, order->task, root, error) ||
        !cordon_hide_check(terms->policy, error))
        return FALSE;

    CordonPolicy *policy = terms->policy;
    /* Left to the session, it would pass a collection that failed for one that found nothing. */
    terms->discard = policy->discard;
    policy->discard = FALSE;
    policy->apply = policy->live = policy->continue_run = policy->standby = FALSE;
    policy->cpus = policy->cpus > 0 ? policy->cpus : DEFAULT_CPUS;
    policy->memory = policy->memory > 0 ? policy->memory : DEFAULT_MEMORY;
    return hide_results(policy, order->results, error);
}

static gboolean check_source(const char *name, const CordonSecretSource *source, GError **error)
{
    if (source->variable == NULL && source->file == NULL)
        return TRUE;

    char *value = cordon_secret_source_read(source, error);
    if (value == NULL) {
        g_prefix_error(error, "secret %s: ", name);
        return FALSE;
    }
    cordon_os_free_wiped(value);
    return TRUE;
}

static gboolean check_paths(const char *key, const GPtrArray *paths, GError **error)
{
    for (guint i = 0; i < paths->len; i++) {
        if (access(paths->pdata[i], R_OK) < 0)
            return cordon_fail_errno(error, "%s: cannot read %s", key, (char *)paths->pdata[i]);
    }
    return TRUE;
}

static gboolean check_image(const CordonPolicy *policy, GError **error)
{
    const char *name = policy->image;

    return name == NULL || g_str_equal(name, CORDON_IMAGE_DEFAULT) ||
           cordon_image_exists(name, cordon_policy_arch(policy)) ||
           cordon_fail(error,
                       "image: there is none named %s; see `cordon image ls`, or get it "
                       "with `cordon image pull`",
                       name);
}

static gboolean check_commit(const CordonPolicy *policy, GError **error)
{
    g_autoptr(json_t) commit =
        policy->from != NULL ? cordon_prepare_name_commit(policy->from, policy->project, error)
                             : NULL;

    return policy->from == NULL || commit != NULL;
}

gboolean cordon_batch_terms_check(const CordonBatchTerms *terms, GError **error)
{
    const CordonPolicy *policy = terms->policy;
    /* How much memory is too much depends on the host that gets the task. */
    const CordonMachine machine = { .cpus = (guint)MIN(policy->cpus, G_MAXUINT),
                                    .memory = MIN(policy->memory, DEFAULT_MEMORY),
                                    .disk = policy->disk,
                                    .images = (const char *const[]){ NULL } };

    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];

        if (!check_source(secret->name, &secret->source, error))
            return FALSE;
    }

    g_auto(GStrv) out = cordon_session_out_paths(policy, policy->project, error);
    return out != NULL && check_source("model-key", &policy->model_key, error) &&
           check_paths("ro", policy->ro, error) &&
           check_paths("upstream-ca", policy->upstream_cas, error) && check_image(policy, error) &&
           check_commit(policy, error) && cordon_machine_check_sizes(&machine, error);
}
