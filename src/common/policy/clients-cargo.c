#include "policy/clients.h"

#include "base/json.h"

#include <string.h>

#define SPARSE "sparse+"

enum {
    REPLACEMENTS_MAX = 16
};

/* Cargo prefers the older name, where both are there. */
static json_t *read_file(CordonMirrors *mirrors, const char *old_name)
{
    g_autofree char *home = cordon_mirrors_path("CARGO_HOME", ".cargo");
    g_autofree char *old = g_build_filename(home, old_name, NULL);
    g_autofree char *new = g_strconcat(old, ".toml", NULL);
    json_t *root =
        cordon_mirrors_read_toml(mirrors, g_file_test(old, G_FILE_TEST_EXISTS) ? old : new);

    return root ? root : json_object();
}

static void take_variables(json_t *config)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^CARGO_REGISTRIES_(\\w+)_INDEX$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) names = g_listenv();

    for (gsize i = 0; names[i]; i++) {
        g_auto(GStrv) parts = g_regex_split(pattern, names[i], 0);

        if (g_strv_length(parts) < 2)
            continue;

        g_autofree char *name = g_strdelimit(g_ascii_strdown(parts[1], -1), "_", '-');
        g_autoptr(json_t) more =
            json_pack("{s{s{ss}}}", "registries", name, "index", g_getenv(names[i]));
        json_object_update_recursive(config, more);
    }
}

static const char *entry(const json_t *config, const char *table, const char *name, const char *key)
{
    return cordon_json_string(json_object_get(json_object_get(config, table), name), key);
}

static void add(CordonMirrors *mirrors, const json_t *config, CordonMirrorRole role,
                const char *name, const char *index)
{
    if (index && !g_str_has_prefix(index, SPARSE)) {
        cordon_mirrors_note(mirrors,
                            "the registry \"%s\": a git index cannot be read with GET alone; use "
                            "its " SPARSE " address",
                            name);
        return;
    }

    CordonMirror *mirror =
        cordon_mirrors_add(mirrors, "Cargo", role, name, index ? index + strlen(SPARSE) : NULL);
    if (mirror) {
        g_strdelimit(mirror->name, ".~", '-');
        mirror->has_login |= entry(config, "registries", name, "token") != NULL;
    }
}

/* Returns: the name of the source that stands in for the public one, or NULL. */
static const char *follow_replacements(const json_t *config)
{
    const char *name = NULL, *next = entry(config, "source", "crates-io", "replace-with");

    for (int i = 0; next && i < REPLACEMENTS_MAX; i++) {
        name = next;
        next = entry(config, "source", name, "replace-with");
    }
    return name;
}

static void find(CordonMirrors *mirrors)
{
    g_autoptr(json_t) config = read_file(mirrors, "config");
    const char *name;
    json_t *registry;

    if (json_object_get(config, "registries")) {
        g_autoptr(json_t) logins = read_file(mirrors, "credentials");

        json_object_update_recursive(config, logins);
    }
    take_variables(config);

    const char *main = follow_replacements(config);
    if (main) {
        const char *index = entry(config, "source", main, "registry");

        add(mirrors, config, CORDON_MIRROR_MAIN, main,
            index ? index : entry(config, "registries", main, "index"));
    }
    json_object_foreach (json_object_get(config, "registries"), name, registry) {
        if (g_strcmp0(name, main) != 0)
            add(mirrors, config, CORDON_MIRROR_NAMED, name, cordon_json_string(registry, "index"));
    }
}

/* Cargo looks in every folder above the project and above its home, wherever those are. */
static void write_files(const CordonMirrors *mirrors, GPtrArray *files)
{
    GString *text = cordon_guest_file(files, "/.cargo/config.toml");

    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (mirror->role == CORDON_MIRROR_MAIN)
            g_string_append_printf(text, "[source.crates-io]\nreplace-with = \"%s\"\n",
                                   mirror->name);
        g_string_append_printf(text, "[registries.\"%s\"]\nindex = \"" SPARSE "%s%s\"\n",
                               mirror->name, mirror->url,
                               g_str_has_suffix(mirror->url, "/") ? "" : "/");
        if (mirror->secret)
            g_string_append_printf(text,
                                   "credential-provider = \"cargo:token\"\n"
                                   "token = \"" CORDON_SECRET_FORMAT "\"\n",
                                   mirror->secret);
    }
}

const CordonClients cordon_clients_cargo = { find, NULL, write_files };
