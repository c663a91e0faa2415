#include "serve/terms.h"

#include "base/error.h"
#include "base/json.h"
#include "client/load-policy.h"
#include "client/start.h"
#include "image/library.h"
#include "serve/fault.h"
#include "serve/narrow.h"

/* Listed one by one, so that an option added later is not handed to clients by default. */
static const char *const settings[] = {
    /* clang-format off */
    "version", "image", "cpus", "memory", "disk", "accel", "arch", "env", "setup", "untrusted",
    "allow", "deny", "secret", "resolve", "upstream-ca", "host-port", "provider-tools",
    "local-model", "model-server", "model-key",
    "timeout", "max-requests", "max-upload", "max-tokens", "max-connections", NULL,
    /* clang-format on */
};

static CordonPolicy *load(const CordonFlag *flags, GError **error)
{
    for (const CordonFlag *flag = flags; flag->name != NULL; flag++) {
        if (!g_strv_contains(settings, flag->name)) {
            cordon_fail(error,
                        "--%s is not for `cordon serve`, whose sandboxes are many and have no "
                        "project; leave it out",
                        flag->name);
            return NULL;
        }
    }
    return cordon_policy_load(flags, NULL, NULL, error);
}

/* Returns: the policy that @all describes, with only those settings, and the mirrors of @from. */
static CordonPolicy *select_settings(const json_t *all, const CordonPolicy *from, GError **error)
{
    g_autoptr(json_t) some = json_object();

    for (gsize i = 0; settings[i] != NULL; i++)
        json_object_set(some, settings[i], json_object_get(all, settings[i]));

    CordonPolicy *policy = cordon_policy_from_json(some, error);
    if (policy != NULL) {
        g_ptr_array_unref(policy->mirrors);
        policy->mirrors = g_ptr_array_ref(from->mirrors);
    }
    return policy;
}

static char *fingerprint(const CordonPolicy *policy)
{
    g_autoptr(json_t) json = cordon_policy_to_json(policy);
    g_autofree char *text = json_dumps(json, JSON_SORT_KEYS);

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

CordonTerms *cordon_terms_settle(const CordonFlag *flags, GError **error)
{
    g_autoptr(CordonPolicy) given = load(flags, error);

    if (given == NULL)
        return NULL;
    cordon_load_policy_tell(given);

    g_autoptr(json_t) all = cordon_policy_to_json(given);
    g_autoptr(CordonPolicy) first = select_settings(all, given, error);
    g_autoptr(CordonSession) trial =
        first != NULL
            ? cordon_session_start(&(CordonSessionSpec){ .policy = first, .internal = TRUE }, error)
            : NULL;
    if (trial == NULL || !cordon_session_close(trial, error))
        return NULL;

    /* Only a workspace's policy has the rules that presets come by late. */
    const json_t *facts = cordon_session_workspace(trial)->facts;
    const json_t *machine = json_object_get(facts, "machine");
    CordonTerms terms = { .policy = select_settings(json_object_get(facts, "policy"), given, error),
                          .cpus = cordon_json_int(machine, "cpus"),
                          .memory = cordon_json_int(machine, "memory") };
    if (terms.policy == NULL)
        return NULL;
    terms.fingerprint = fingerprint(terms.policy);
    for (; flags->name != NULL; flags++)
        terms.one_image |= g_str_equal(flags->name, "image");
    return g_memdup2(&terms, sizeof terms);
}

/* Whether @template is a name for the server's own image. */
static gboolean is_usual(const CordonTerms *terms, const char *template)
{
    const char *image = terms->policy->image != NULL ? terms->policy->image : CORDON_IMAGE_DEFAULT;

    return g_str_equal(template, "base") || g_str_equal(template, image);
}

gboolean cordon_terms_check_template(const CordonTerms *terms, const char *template, GError **error)
{
    if (is_usual(terms, template))
        return TRUE;
    if (terms->one_image)
        return cordon_refuse(error, CORDON_FAULT_NOT_FOUND,
                             "template '%.200s' not found; the server was started with --image %s, "
                             "and has no other",
                             template, terms->policy->image);

    /* What a run built from a project's Dockerfile holds that project's files. */
    g_autoptr(json_t) record =
        cordon_image_catalog_load(template, cordon_policy_arch(terms->policy), NULL);
    const char *source = cordon_json_string(record, "source");
    return (source != NULL && !g_str_equal(source, CORDON_IMAGE_FROM_DOCKERFILE)) ||
           cordon_refuse(error, CORDON_FAULT_NOT_FOUND,
                         "template '%.200s' not found; templates are \"base\", snapshots, and the "
                         "images that `cordon image pull`, `import` and `build --name` make",
                         template);
}

static gboolean take_size(guint64 *size, const json_t *wishes, const char *key, gint64 unit,
                          gint64 most, GError **error)
{
    gint64 asked = cordon_json_int(wishes, key);

    if (asked > most / unit)
        return cordon_refuse(error, CORDON_FAULT_FORBIDDEN,
                             "%s is at most %" G_GINT64_FORMAT " here; start the server with more "
                             "--cpus or --memory",
                             key, most / unit);
    if (asked > 0)
        *size = (guint64)(asked * unit);
    return TRUE;
}

CordonPolicy *cordon_terms_for_new(const CordonTerms *terms, const json_t *wishes, GError **error)
{
    const char *template = cordon_json_string(wishes, "templateID");
    g_autoptr(CordonPolicy) policy = cordon_terms_check_template(terms, template, error)
                                         ? cordon_narrow(terms->policy, wishes, error)
                                         : NULL;

    if (policy == NULL || !take_size(&policy->cpus, wishes, "cpuCount", 1, terms->cpus, error) ||
        !take_size(&policy->memory, wishes, "memoryMB", 1 << 20, terms->memory, error))
        return NULL;
    if (!is_usual(terms, template)) {
        g_free(policy->image);
        policy->image = g_strdup(template);
    }
    return g_steal_pointer(&policy);
}
