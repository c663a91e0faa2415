/* Claiming a name for a new workspace, without losing what its last holder left. */
#include "store/workspace-private.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "base/notice.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    NAMING_TRIES = 1000
};

static char *invent_name(int attempt)
{
    static const char *const adjectives[] = {
        "amber",  "bold",  "brisk",  "calm",  "clever", "dapper", "deft",   "eager",
        "fair",   "fleet", "gentle", "glad",  "hardy",  "jolly",  "keen",   "kind",
        "lively", "lucky", "merry",  "mild",  "neat",   "nimble", "plucky", "proud",
        "quick",  "quiet", "shy",    "sleek", "spry",   "steady", "tidy",   "witty",
    };
    static const char *const animals[] = {
        "badger", "bison", "crane", "dingo", "egret", "ferret", "finch", "gecko",
        "hare",   "heron", "ibis",  "koala", "lark",  "lemur",  "lynx",  "marten",
        "mole",   "newt",  "otter", "owl",   "panda", "puffin", "quail", "raven",
        "robin",  "seal",  "stoat", "tapir", "tern",  "vole",   "wren",  "yak",
    };
    const char *adjective = adjectives[g_random_int() % G_N_ELEMENTS(adjectives)];
    const char *animal = animals[g_random_int() % G_N_ELEMENTS(animals)];

    if (attempt < 4)
        return g_strdup_printf("%s-%s", adjective, animal);
    return g_strdup_printf("%s-%s-%d", adjective, animal, attempt);
}

static gboolean is_conversation(const char *entry)
{
    return g_str_has_prefix(entry, CORDON_CONVERSATION_PREFIX);
}

static gboolean is_keepsake(const char *entry)
{
    return is_conversation(entry) || g_str_has_prefix(entry, CORDON_SERIES_PREFIX);
}

gboolean cordon_workspace_has_keepsakes(const CordonWorkspace *workspace)
{
    g_auto(GStrv) entries = cordon_list_folder(workspace->dir, NULL);

    for (char **entry = entries; entry != NULL && *entry != NULL; entry++) {
        if (is_keepsake(*entry))
            return TRUE;
    }
    return entries == NULL;
}

CordonWorkspace *cordon_workspace_create_beside(const json_t *facts, int *lock, GError **error)
{
    const char *model = cordon_json_string(facts, "name");

    for (int number = 2; model != NULL && number < NAMING_TRIES; number++) {
        g_autofree char *name = g_strdup_printf("%.*s-%d", CORDON_NAME_MAX - 4, model, number);
        g_autoptr(CordonWorkspace) workspace = cordon_workspace_new(name);

        if (mkdir(workspace->dir, 0700) != 0) {
            if (errno == EEXIST)
                continue;
            break;
        }
        workspace->facts = json_deep_copy(facts);
        workspace->project = cordon_json_to_bytes(json_object_get(facts, "project"));
        workspace->created = cordon_json_int(facts, "created");
        *lock = cordon_workspace_lock(workspace, error);
        return *lock >= 0 && cordon_workspace_save(workspace, error) &&
                       cordon_sync_tree(workspace->dir, error)
                   ? g_steal_pointer(&workspace)
                   : NULL;
    }
    cordon_fail_errno(error, "cannot make another workspace beside %s", model != NULL ? model : "");
    return NULL;
}

gboolean cordon_workspace_set_aside(const CordonWorkspace *workspace, const json_t *facts,
                                    const char *const *entries, GError **error)
{
    cordon_autofd int lock = -1;
    g_autoptr(CordonWorkspace) other = cordon_workspace_create_beside(facts, &lock, error);

    for (const char *const *entry = entries; other != NULL && *entry != NULL; entry++) {
        g_autofree char *from = cordon_workspace_path(workspace, *entry);
        g_autofree char *to = cordon_workspace_path(other, *entry);

        if (!cordon_move(from, to, error))
            return FALSE;
    }
    if (other != NULL)
        cordon_tell("%s had %s from an earlier run, which %s has now", workspace->name,
                    is_conversation(entries[0]) ? "a conversation" : "commits", other->name);
    return other != NULL;
}

/* A conversation stays for --continue, but must not reach the guest of another project. */
static gboolean save_keepsakes(const CordonWorkspace *workspace, char **entries, GError **error)
{
    g_autoptr(GPtrArray) leaving = g_ptr_array_new_null_terminated(0, NULL, TRUE);

    if (!cordon_workspace_has_keepsakes(workspace))
        return TRUE;

    g_autoptr(CordonWorkspace) earlier = cordon_workspace_load(workspace->name, error);
    if (earlier == NULL)
        return FALSE;

    gboolean fits = !workspace->lasting && g_strcmp0(earlier->project, workspace->project) == 0;
    for (char **entry = entries; *entry != NULL; entry++) {
        if (is_keepsake(*entry) && !(fits && is_conversation(*entry)))
            g_ptr_array_add(leaving, *entry);
    }
    return leaving->len == 0 ||
           cordon_workspace_set_aside(earlier, earlier->facts, (const char *const *)leaving->pdata,
                                      error);
}

/* Empties the folder of a name that was used before, keeping the lock that the caller holds. */
static gboolean clear_for_reuse(const CordonWorkspace *workspace, GError **error)
{
    const char *name = workspace->name;

    if (!cordon_workspace_lacks(workspace, CORDON_MARK_USED) ||
        cordon_workspace_has_changes(workspace))
        return cordon_fail(error, "the name %s is taken; choose another, or run `cordon rm %s`",
                           name, name);

    g_auto(GStrv) entries = cordon_list_folder(workspace->dir, error);
    if (entries == NULL || !save_keepsakes(workspace, entries, error) ||
        !cordon_workspace_drop_machine(workspace, CORDON_VERDICT_INCOMPLETE, error))
        return FALSE;

    /* A conversation needs the old facts until the new ones are saved. */
    gboolean talked = cordon_workspace_has_keepsakes(workspace);
    for (char **entry = entries; *entry != NULL; entry++) {
        g_autofree char *path = cordon_workspace_path(workspace, *entry);

        if (!g_str_equal(*entry, "lock") && !is_keepsake(*entry) &&
            !(talked && g_str_equal(*entry, CORDON_WORKSPACE_FACTS)) &&
            !cordon_remove_tree(path, error))
            return FALSE;
    }
    return TRUE;
}

static CordonWorkspace *make_folder(const char *name, GError **error)
{
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_STATE, "workspaces", NULL);

    if (!cordon_make_dir(parent, error))
        return NULL;
    for (int attempt = 0; attempt < NAMING_TRIES; attempt++) {
        g_autofree char *chosen = name != NULL ? g_strdup(name) : invent_name(attempt);
        g_autoptr(CordonWorkspace) workspace = cordon_workspace_new(chosen);

        if (mkdir(workspace->dir, 0700) == 0 || (errno == EEXIST && name != NULL))
            return g_steal_pointer(&workspace);
        if (errno != EEXIST)
            break;
    }
    cordon_fail_errno(error, "cannot make a workspace in %s", parent);
    return NULL;
}

CordonWorkspace *cordon_workspace_create(const char *name, const char *project, gboolean lasting,
                                         int *lock, GError **error)
{
    if (name != NULL && !cordon_workspace_check_name("name", name, error))
        return NULL;
    g_autoptr(CordonWorkspace) workspace = make_folder(name, error);
    cordon_autofd int held = workspace != NULL ? cordon_workspace_lock(workspace, error) : -1;

    if (held < 0)
        return NULL;
    workspace->project = g_strdup(project);
    workspace->lasting = lasting;
    if (!clear_for_reuse(workspace, error))
        return NULL;
    workspace->created = g_get_real_time();
    workspace->facts = json_pack("{so}", "host", cordon_host_stamp(workspace->dir));
    *lock = g_steal_fd(&held);
    return g_steal_pointer(&workspace);
}
