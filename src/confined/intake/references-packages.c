/*
 * package.json and composer.json are edited every day, so only the parts that run by themselves
 * count: install scripts, hooks that are kept there, and the scripts that any of those start.
 */
#include "intake/references-packages.h"

#include "base/json.h"
#include "base/path.h"
#include "base/process.h"
#include "changes/path.h"
#include "intake/references-words.h"

#include <string.h>

static const char *const lifecycle[] = { "install",   "prepare",      "prepublish",
                                         "uninstall", "dependencies", "pnpm:devPreinstall",
                                         NULL };
/* The first kind hold commands; the second, the choice of a program. */
static const char *const hook_keys[] = { "lint-staged", "nano-staged",      "husky", "pre-commit",
                                         "gitHooks",    "simple-git-hooks", NULL };
static const char *const tool_keys[] = { "packageManager", "devEngines", "volta", "commitlint",
                                         NULL };

static gboolean is_started(const CordonReferences *references, const char *package,
                           const char *name)
{
    g_autofree char *anywhere = g_strconcat(name, "\n", NULL);
    g_autofree char *here = g_strconcat(anywhere, package, NULL);

    for (guint i = 0; i < references->wildcards->len; i++) {
        const char *wildcard = references->wildcards->pdata[i];
        const char *scope = strchr(wildcard, '\n') + 1;

        /* "lint:*": what comes before the first star decides. */
        if (strncmp(name, wildcard, strcspn(wildcard, "*")) == 0 &&
            (*scope == '\0' || g_str_equal(scope, package)))
            return TRUE;
    }
    return g_hash_table_contains(references->scripts, anywhere) ||
           g_hash_table_contains(references->scripts, here);
}

static gboolean is_composer(const char *package)
{
    return g_ascii_strcasecmp(cordon_change_path_name(package), "composer.json") == 0;
}

static gboolean runs_by_itself(const CordonReferences *references, const char *package,
                               const char *name)
{
    const char *stem = name + (g_str_has_prefix(name, "pre")    ? 3
                               : g_str_has_prefix(name, "post") ? 4
                                                                : 0);

    if (is_composer(package))
        return *stem == '-' || is_started(references, package, name);
    return g_strv_contains(lifecycle, name) || g_strv_contains(lifecycle, stem) ||
           is_started(references, package, name) || is_started(references, package, stem);
}

/* Reads each string in @value as a command. @names: it may as well be the name of a script. */
static void read_commands(CordonReferences *references, const CordonOrigin *origin, json_t *value,
                          gboolean names)
{
    const char *text = json_string_value(value), *key;
    json_t *inner;
    gsize i;

    if (text != NULL && (names || *text == '@')) {
        g_autofree char *name = g_strndup(text, strcspn(text, " "));

        cordon_references_run_script(references, origin->package, name + (*name == '@'));
    }
    if (text != NULL)
        cordon_references_read(references, origin, text + (*text == '@'));
    json_array_foreach (value, i, inner)
        read_commands(references, origin, inner, names);
    json_object_foreach (value, key, inner)
        read_commands(references, origin, inner, names);
}

static void read_part(CordonReferences *references, const char *package, guint version,
                      const char *kind, const char *name, json_t *value)
{
    g_autofree char *what = g_strdup_printf("%u %s %s", version, kind, name);

    if (value == NULL || !cordon_references_claim(references, package, what))
        return;

    g_autofree char *by = g_strdup_printf("\"%.80s\" in %s", name, package);
    g_autofree char *folder = cordon_change_path_parent(package);
    const CordonOrigin origin = { cordon_references_keep(references, by), folder, package,
                                  CORDON_TEXT_SHELL };

    read_commands(references, &origin, value,
                  g_str_equal(what + strcspn(what, " "), " key pre-commit"));
}

static json_t *parse(const char *text, gsize size)
{
    /* Package managers pass over a byte order mark. */
    gsize mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

    return json_loadb(text + mark, size - mark, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

static void read_package(CordonReferences *references, const char *package)
{
    g_autoptr(GPtrArray) texts = cordon_references_versions(references, package);

    for (guint version = 0; version < texts->len; version++) {
        g_autoptr(json_t) manifest = parse(texts->pdata[version], strlen(texts->pdata[version]));
        const char *name;
        json_t *command;

        for (gsize i = 0; hook_keys[i] != NULL; i++)
            read_part(references, package, version, "key", hook_keys[i],
                      json_object_get(manifest, hook_keys[i]));
        json_object_foreach (json_object_get(manifest, "scripts"), name, command) {
            if (runs_by_itself(references, package, name))
                read_part(references, package, version, "script", name, command);
        }
    }
}

void cordon_references_read_packages(CordonReferences *references)
{
    g_autoptr(GPtrArray) packages = cordon_path_keys(references->survey->packages);

    for (guint i = 0; i < packages->len && !references->gave_up; i++)
        read_package(references, packages->pdata[i]);
}

static json_t *parse_side(GBytes *bytes)
{
    if (bytes == NULL)
        return json_object();
    return json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL);
}

static gboolean differs(const json_t *old, const json_t *new, const char *key)
{
    const json_t *before = json_object_get(old, key), *after = json_object_get(new, key);

    return before != after && !json_equal(before, after);
}

static const char *changed_key(const json_t *old, const json_t *new, const char *const *keys)
{
    while (*keys != NULL && !differs(old, new, *keys))
        keys++;
    return *keys;
}

char *cordon_references_judge_package(const CordonReferences *references, const char *path,
                                      GBytes *old_bytes, GBytes *new_bytes)
{
    g_autoptr(json_t) old = parse_side(old_bytes);
    g_autoptr(json_t) new = parse_side(new_bytes);
    json_t *scripts[] = { json_object_get(old, "scripts"), json_object_get(new, "scripts") };
    const char *key = changed_key(old, new, hook_keys);

    if (new == NULL)
        return g_strdup("cannot be checked for scripts that run by themselves");
    if (key != NULL || (key = changed_key(old, new, tool_keys)) != NULL)
        return g_strdup_printf("changes \"%s\", which runs by itself", key);
    for (guint i = 0; i < G_N_ELEMENTS(scripts); i++) {
        json_t *command;

        json_object_foreach (scripts[i], key, command) {
            if (runs_by_itself(references, path, key) && differs(scripts[0], scripts[1], key))
                return g_strdup_printf("changes the script \"%.80s\", which runs by itself", key);
        }
    }
    return NULL;
}
