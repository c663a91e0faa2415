#include "policy/mirrors.h"
#include "policy/clients.h"
#include "policy/policy-private.h"

#include "base/process.h"

enum {
    OUTPUT_MAX = 1 << 20
};

/* It runs in "/", so that nothing of the project's is in its reach. */
static void find_apt(CordonMirrors *mirrors)
{
    const CordonSpawn how = {
        .argv =
            CORDON_STRV("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"),
        .dir = "/",
    };
    g_autoptr(GBytes) output = cordon_run_checked(&how, OUTPUT_MAX, NULL);
    g_auto(GStrv) urls = g_strsplit(output ? g_bytes_get_data(output, NULL) : "", "\n", -1);

    for (gsize i = 0; urls[i]; i++) {
        if (g_str_has_prefix(urls[i], "http"))
            cordon_mirrors_add(mirrors, "apt", CORDON_MIRROR_EXTRA, NULL, urls[i]);
    }
}

static const CordonClients *clients_of(const char *tool)
{
    static const CordonClients apt = { .find = find_apt }, none = { 0 };
    static const struct {
        const char *tool;
        const CordonClients *clients;
    } known[] = {
        { "apt", &apt },
        { "npm", &cordon_clients_npm },
        { "pip", &cordon_clients_pip },
        { "cargo", &cordon_clients_cargo },
        { "go", &cordon_clients_go },
        { "maven", &cordon_clients_maven },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_str_equal(known[i].tool, tool))
            return known[i].clients;
    }
    return &none;
}

CordonMirrors *cordon_mirrors_find(const char *tool)
{
    const CordonClients *clients = clients_of(tool);
    CordonMirrors *mirrors = cordon_mirrors_new(tool);

    if (clients->find)
        clients->find(mirrors);
    return mirrors;
}

static gboolean is_local(const CordonMirror *mirror)
{
    return g_strv_contains(CORDON_STRV("localhost", "127.0.0.1"), mirror->host);
}

/* @policy is NULL where only what the preset itself grants counts. */
static gboolean is_reached(const CordonMirror *mirror, const CordonPolicy *policy)
{
    g_autofree char *name = cordon_host_normalize(mirror->host);

    if (!is_local(mirror))
        return name != NULL;
    return policy && cordon_policy_route(policy, "localhost", mirror->port, NULL);
}

static const char *find_secret(const CordonMirror *mirror, const CordonPolicy *policy)
{
    for (guint i = 0; policy && i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];

        if (!secret->path && cordon_secret_is_bound(secret, mirror->host, mirror->port))
            return secret->name;
    }
    return NULL;
}

/* Returns: shallow copies of those of @mirrors that a guest can use, with their secrets. */
static GPtrArray *select_reached(const CordonMirrors *mirrors, const CordonPolicy *policy)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < mirrors->list->len; i++) {
        CordonMirror mirror = *(CordonMirror *)mirrors->list->pdata[i];

        mirror.secret = find_secret(&mirror, policy);
        if (is_reached(&mirror, policy))
            g_ptr_array_add(list, g_memdup2(&mirror, sizeof mirror));
    }
    return list;
}

GStrv cordon_mirrors_variables(const CordonMirrors *mirrors)
{
    const CordonClients *clients = clients_of(mirrors->tool);
    const CordonMirror *main = cordon_mirrors_main(mirrors, NULL);
    g_autoptr(GPtrArray) list = select_reached(mirrors, NULL);
    const CordonMirrors reached = { .list = list, .settings = mirrors->settings };
    GStrv variables = g_new0(char *, 1);

    /* Variables would overrule the files, which alone can name a mirror behind --host-port. */
    if (!clients->set_variables || (main && is_local(main)))
        return variables;
    return clients->set_variables(&reached, variables);
}

void cordon_mirrors_write_files(const CordonMirrors *mirrors, const CordonPolicy *policy,
                                GPtrArray *files)
{
    const CordonClients *clients = clients_of(mirrors->tool);
    g_autoptr(GPtrArray) list = select_reached(mirrors, policy);

    if (clients->write_files && list->len > 0)
        clients->write_files(&(CordonMirrors){ .list = list, .settings = mirrors->settings },
                             files);
}

static void explain(CordonPolicy *policy, const CordonPolicy *whole, const char *tool,
                    const CordonMirror *mirror)
{
    if (!is_reached(mirror, whole) && is_local(mirror))
        cordon_policy_notice(policy, "@%s leaves out the mirror at %s; add --host-port %u", tool,
                             mirror->host, mirror->port);
    else if (!is_reached(mirror, whole))
        cordon_policy_notice(policy,
                             "@%s leaves out the mirror at %s; call it by a name in your settings "
                             "for %s, and give that name its address with --resolve",
                             tool, mirror->host, mirror->client);
    else if (mirror->has_login && !find_secret(mirror, whole))
        cordon_policy_notice(policy,
                             "@%s keeps the password for %s on the host; to use it, pass "
                             "--secret VAR@%s",
                             tool, mirror->host, mirror->host);
}

void cordon_mirrors_explain(CordonPolicy *policy, const CordonPolicy *whole)
{
    for (guint i = 0; i < policy->mirrors->len; i++) {
        const CordonMirrors *mirrors = policy->mirrors->pdata[i];

        for (guint j = 0; j < mirrors->list->len; j++)
            explain(policy, whole, mirrors->tool, mirrors->list->pdata[j]);
    }
}
