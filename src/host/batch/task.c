#include "batch/task.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "policy/inline.h"
#include "policy/settings.h"

#include <string.h>

enum {
    NAME_LIMIT = 128,
    WORD_LIMIT = (128 << 10) - 1, /* Linux's, for one argument */
    SHOWN_LIMIT = 64
};

static const char *const own_keys[] = {
    "name", "command", "agent", "args", "project", "check", NULL,
};

static const struct {
    const char *key, *why;
} refused[] = {
    { "apply", "a batch applies nothing; use `git apply` on the task's changes.patch" },
    { "live", "a batch writes nothing to the project; leave it out" },
    { "approve", "a batch applies nothing, so there is nothing to approve; leave it out" },
    { "result", "each task's is result.json in its own folder; leave it out" },
    { "continue", "each task starts afresh; leave it out, or choose a commit with \"from\"" },
    { "standby", "each task starts a machine of its own; leave it out" },
};

void cordon_batch_task_free(CordonBatchTask *task)
{
    json_decref(task->json);
    json_decref(task->settings);
    g_strfreev(task->words);
    g_strfreev(task->check);
    g_free(task);
}

static const char *type_name(const json_t *value)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };

    return names[json_typeof(value)];
}

static GPtrArray *list_keys(void)
{
    GPtrArray *keys = g_ptr_array_new_null_terminated(0, NULL, TRUE);

    for (const char *const *key = own_keys; *key != NULL; key++)
        g_ptr_array_add(keys, (char *)*key);
    for (const CordonSetting *setting = cordon_settings; setting->name != NULL; setting++)
        g_ptr_array_add(keys, (char *)setting->name);
    g_ptr_array_add(keys, (char *)"setup");
    g_ptr_array_add(keys, (char *)"prepare");
    return keys;
}

/* What other tools call these, which no spelling would lead to. */
static const char *suggest_key(const char *key, const char *const *known)
{
    static const char *const others[][2] = {
        { "id", "name" },      { "cmd", "command" }, { "run", "command" }, { "argv", "command" },
        { "prompt", "args" },  { "cwd", "project" }, { "dir", "project" }, { "repo", "project" },
        { "verify", "check" }, { "test", "check" },
    };
    g_autofree char *lower =
        g_strstrip(g_ascii_strdown(key, MIN((gssize)strlen(key), SHOWN_LIMIT)));

    for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
        if (g_str_equal(lower, others[i][0]))
            return others[i][1];
    }
    return cordon_text_nearest(g_strdelimit(lower, "_", '-'), known);
}

static gboolean check_key(const char *key, const char *const *known, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(refused); i++) {
        if (g_str_equal(key, refused[i].key))
            return cordon_fail(error, "%s: %s", key, refused[i].why);
    }
    if (g_strv_contains(known, key))
        return TRUE;

    const char *nearest = suggest_key(key, known);
    if (nearest != NULL)
        return cordon_fail(error, "unknown key \"%.*s\"; did you mean \"%s\"?", SHOWN_LIMIT, key,
                           nearest);
    return cordon_fail(error,
                       "unknown key \"%.*s\"; see `cordon batch --help`, or start it with \"x-\" "
                       "to have it passed over",
                       SHOWN_LIMIT, key);
}

/* Tables that are exported as JSON Lines give each row every column, with null for an empty cell.
 */
static gboolean sort_keys(CordonBatchTask *task, json_t *json, GError **error)
{
    g_autoptr(GPtrArray) known = list_keys();
    const char *key;
    json_t *value;

    json_object_foreach (json, key, value) {
        if (json_is_null(value) || g_str_has_prefix(key, "x-"))
            continue;
        if (!check_key(key, (const char *const *)known->pdata, error))
            return FALSE;
        json_object_set(task->json, key, value);
        if (!g_strv_contains(own_keys, key))
            json_object_set(task->settings, key, value);
    }
    return TRUE;
}

static gboolean read_text(const json_t *json, const char *key, const char **text, GError **error)
{
    const json_t *value = json_object_get(json, key);

    *text = json_string_value(value);
    if (value != NULL && *text == NULL)
        return cordon_fail(error, "%s: expected a string in quotes, not %s", key, type_name(value));
    return *text == NULL || **text != '\0' || cordon_fail(error, "%s: is empty; fill it in", key);
}

static gboolean read_words(const json_t *json, const char *key, GStrv *words, GError **error)
{
    const json_t *list = json_object_get(json, key);
    gboolean is_command = !g_str_equal(key, "args");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (list != NULL && !json_is_array(list))
        return cordon_fail(error, "%s: expected a list of words, not %s; write %s", key,
                           type_name(list),
                           is_command ? "[\"make\", \"test\"], or [\"sh\", \"-c\", \"...\"]"
                                      : "[\"-p\", \"fix the tests\"]");
    for (gsize i = 0; i < json_array_size(list); i++) {
        const json_t *word = json_array_get(list, i);

        if (!json_is_string(word))
            return cordon_fail(error, "%s: word %zu is %s; write it as a string in quotes", key,
                               i + 1, type_name(word));
        if (json_string_length(word) > WORD_LIMIT)
            return cordon_fail(error,
                               "%s: word %zu is longer than the 128 KiB that Linux takes; put it "
                               "in a file of the project",
                               key, i + 1);
        g_strv_builder_add(builder, json_string_value(word));
    }
    *words = g_strv_builder_end(builder);
    return list == NULL || !is_command || (**words != NULL && ***words != '\0') ||
           cordon_fail(error, "%s: names no program; start the list with one", key);
}

/* It becomes a folder's name, on any system. */
static gboolean check_name(const char *name, GError **error)
{
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.+@=";

    if (name == NULL)
        return cordon_fail(error, "this task has no name; add one, as in \"name\": \"task-1\"");
    if (strlen(name) > NAME_LIMIT || name[strspn(name, allowed)] != '\0' || strchr(".-", name[0]))
        return cordon_fail(error,
                           "name: \"%.*s\" cannot name a folder of results; use up to %d ASCII "
                           "letters, digits and any of -_.+@=, and start with neither . nor -",
                           SHOWN_LIMIT, name, NAME_LIMIT);
    return TRUE;
}

static gboolean check_kind(const json_t *json, GError **error)
{
    gboolean command = json_object_get(json, "command") != NULL;
    gboolean agent = json_object_get(json, "agent") != NULL;

    if (command == agent)
        return cordon_fail(error, "give \"command\", or \"agent\" with \"args\"%s",
                           command ? ", but not both" : "");
    return agent || json_object_get(json, "args") == NULL ||
           cordon_fail(error, "args: is for an agent; put a command's words in \"command\"");
}

CordonBatchTask *cordon_batch_task_new(json_t *json, GError **error)
{
    g_autoptr(CordonBatchTask) task = g_new0(CordonBatchTask, 1);

    if (!json_is_object(json)) {
        cordon_fail(error, "expected a task in { }, not %s; write one task on each line",
                    type_name(json));
        return NULL;
    }
    task->json = json_object();
    task->settings = json_object();
    return sort_keys(task, json, error) && read_text(task->json, "name", &task->name, error) &&
                   check_name(task->name, error) && check_kind(task->json, error) &&
                   read_text(task->json, "agent", &task->agent, error) &&
                   read_text(task->json, "project", &task->project, error) &&
                   read_words(task->json, task->agent != NULL ? "args" : "command", &task->words,
                              error) &&
                   read_words(task->json, "check", &task->check, error)
               ? g_steal_pointer(&task)
               : NULL;
}

char *cordon_batch_task_digest(const CordonBatchTask *task, const char *folder)
{
    g_autoptr(json_t) meant = cordon_inline_spell(task->json);

    json_object_set_new(meant, "project", cordon_json_from_bytes(folder));

    g_autofree char *text = json_dumps(meant, JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
