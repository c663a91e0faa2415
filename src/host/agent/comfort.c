#include "agent/comfort.h"

#include "agent/formats.h"
#include "agent/kit-imports.h"
#include "agent/kit-paths.h"
#include "agent/kit-project.h"
#include "agent/kit-settings.h"
#include "agent/user-file.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/text.h"
#include "client/conversation.h"
#include "client/transfer.h"
#include "wire/boot.h"

#include <sys/stat.h>

#define TOLD_VERSION 1
#define MEMORY_NOTE \
    "what %s remembers in the guest is kept with the conversation, for --continue; it does not " \
    "reach the agent on your host"

static void add_listed(CordonKit *kit)
{
    for (char **path = kit->profile->comfort; *path != NULL; path++) {
        g_autofree char *source = cordon_user_path(kit->profile, *path);

        if (!g_strv_contains((const char *const *)kit->profile->imports, *path))
            g_ptr_array_unref(cordon_kit_add_tree(kit, source, *path));
    }
    for (char **path = kit->profile->bring; *path != NULL; path++) {
        g_autofree char *whole = cordon_kit_expand(kit, *path);
        g_autofree char *source = g_canonicalize_filename(whole != NULL ? whole : *path, kit->home);
        g_autofree char *place = cordon_kit_place(kit, source);

        if (!g_file_test(source, G_FILE_TEST_EXISTS))
            cordon_kit_note(kit, "%s: `bring:` lists it, but nothing is there; correct the path",
                            *path);
        g_ptr_array_unref(cordon_kit_add_tree(kit, source, place));
    }
    /* Last, since what is there already may be imported by any file. */
    for (char **path = kit->profile->comfort; *path != NULL; path++) {
        if (g_strv_contains((const char *const *)kit->profile->imports, *path))
            cordon_kit_add_instructions(kit, *path);
    }
}

static void note_left(CordonKit *kit)
{
    const char *path;
    json_t *fix;

    json_object_foreach (kit->profile->leave, path, fix) {
        g_autofree char *source =
            path[0] == '/' ? g_strdup(path) : cordon_user_path(kit->profile, path);
        g_autofree char *shown = cordon_kit_show(kit, source);
        g_auto(GStrv) names = cordon_list_folder(source, NULL);

        if ((names != NULL && names[0] != NULL) || g_file_test(source, G_FILE_TEST_IS_REGULAR))
            cordon_kit_note(kit, "%s: %s", shown, json_string_value(fix));
    }
}

static gboolean pass_model_variables(CordonKit *kit, GError **error)
{
    CordonPolicy *policy = kit->policy;

    for (char **name = kit->profile->model_variables; *name != NULL; name++) {
        if (policy->local_models->len == 0 && g_getenv(*name) != NULL &&
            g_environ_getenv((char **)policy->env->pdata, *name) == NULL &&
            !cordon_policy_set(policy, "env", *name, error))
            return FALSE;
    }
    return TRUE;
}

CordonKit *cordon_comfort_pack(const CordonProfile *profile, const CordonAccess *access,
                               CordonPolicy *policy, GError **error)
{
    g_autoptr(CordonKit) kit = cordon_kit_new(profile, policy, error);

    if (kit == NULL)
        return NULL;
    kit->access = access;
    kit->bare = policy->untrusted || profile->bare;
    if (!kit->bare) {
        add_listed(kit);
        cordon_kit_add_memory(kit);
        note_left(kit);
        if (!cordon_kit_add_project_files(kit, error) || !pass_model_variables(kit, error))
            return NULL;
    }
    return cordon_kit_add_settings(kit, error) ? g_steal_pointer(&kit) : NULL;
}

/* Returns: whether @line is new to @told, which keeps only its hash. */
static gboolean tell_once(json_t *told, const char *lead, const char *line)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, line, -1);

    if (json_object_get(told, hash) != NULL)
        return FALSE;
    json_object_set_new(told, hash, json_true());
    cordon_tell("%s%s", lead, line);
    return TRUE;
}

void cordon_comfort_tell(const CordonKit *kit)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "told", NULL);
    g_autofree char *path = g_strconcat(folder, "/", kit->profile->name, ".json", NULL);
    g_autofree char *memory = g_strdup_printf(MEMORY_NOTE, kit->profile->title);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) stored = cordon_json_load(path, TOLD_VERSION, &failure);
    g_autoptr(json_t) told = stored != NULL ? json_incref(stored) : json_object();
    gboolean any = FALSE;

    for (guint i = 0; i < kit->notes->len; i++)
        any |= tell_once(told, "left out ", kit->notes->pdata[i]);
    if (any)
        cordon_tell("this is said once; `cordon plan %s` lists it again", kit->profile->name);
    if (kit->profile->memory[0] != NULL && !kit->bare)
        any |= tell_once(told, "", memory);
    /* If it cannot be stored, it is said again. */
    if (any && (stored != NULL || cordon_is_missing(path)) && cordon_make_dir(folder, NULL))
        cordon_json_save(path, told, TOLD_VERSION, NULL);
}

static void append_lines(GString *text, const char *lead, const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *line = cordon_text_escape(lines->pdata[i]);

        g_string_append_printf(text, "  %s: %s\n", lead, line);
    }
}

char *cordon_comfort_plan_text(const CordonKit *kit)
{
    GString *text = g_string_new(NULL);

    append_lines(text, "copied in", kit->brought);
    append_lines(text, "left out", kit->notes);
    if (kit->profile->memory[0] != NULL)
        g_string_append_printf(text, "  memory: " MEMORY_NOTE "\n", "it");
    return g_string_free(text, FALSE);
}

static gboolean fill_blanks(CordonKit *kit, const CordonSession *session, GError **error)
{
    if (json_array_size(kit->blanks) == 0)
        return TRUE;

    g_autoptr(json_t) status = cordon_session_status(session, error);
    g_auto(GStrv) placeholders = cordon_json_to_strv(json_object_get(status, "placeholders"));
    for (gsize i = 0; i < json_array_size(kit->blanks); i++) {
        json_t *blank = json_array_get(kit->blanks, i), *string = json_array_get(blank, 0);
        const char *secret = json_string_value(json_array_get(blank, 1));
        g_autofree char *text =
            g_strconcat(json_string_value(string), g_environ_getenv(placeholders, secret), NULL);

        json_string_set(string, text);
    }
    return status != NULL;
}

static gboolean put_files(const CordonKit *kit, const CordonSession *session, GError **error)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(kit->files);
    cordon_autofd int stream = cordon_put_begin(session, CORDON_GUEST_HOME, error);

    for (guint i = 0; stream >= 0 && i < paths->len; i++) {
        const CordonKitFile *file = g_hash_table_lookup(kit->files, paths->pdata[i]);
        CordonContent content = { S_IFREG | (file->executable ? 0755 : 0644), file->bytes };

        if (!cordon_put(stream, paths->pdata[i], &content, error))
            return FALSE;
    }
    return stream >= 0 && cordon_put_end_home(stream, error);
}

gboolean cordon_comfort_copy(CordonKit *kit, const CordonSession *session, GError **error)
{
    const char *path;
    json_t *settings;

    if (!fill_blanks(kit, session, error))
        return FALSE;
    json_object_foreach (kit->settings, path, settings)
        cordon_kit_replace(kit, path, cordon_format_write(path, settings));
    if (g_hash_table_size(kit->files) > 0 && !put_files(kit, session, error))
        return FALSE;
    /* Where the conversation has a memory file too, its own is the later one. */
    return !kit->has_memory || !kit->policy->continue_run ||
           cordon_conversation_prepare(session, error);
}
