#include "client/conversations.h"

#include "base/file.h"
#include "base/json.h"
#include "messages/streams.h"
#include "os/os.h"
#include "review/job.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* A shorter one could be any word of a file. */
#define SESSION_ID_MIN 16

static void conversation_free(gpointer data)
{
    CordonConversation *conversation = data;

    g_free(conversation->name);
    g_free(conversation->session);
    g_free(conversation->title);
    g_free(conversation->agent);
    g_free(conversation->path);
    g_free(conversation);
}

static void add(GPtrArray *list, const CordonWorkspace *workspace, const char *agent, gboolean open)
{
    g_autofree char *entry = g_strconcat(CORDON_CONVERSATION_PREFIX, agent, NULL);
    g_autofree char *path = cordon_workspace_path(workspace, entry);
    struct stat status;

    if (!open && stat(path, &status) < 0)
        return;

    const CordonConversation conversation = {
        .name = g_strdup(workspace->name),
        .agent = g_strdup(agent),
        .time = open ? workspace->created
                     : cordon_os_mtime(&status).tv_sec * G_USEC_PER_SEC +
                           cordon_os_mtime(&status).tv_nsec / 1000,
        .state = cordon_workspace_state(workspace),
        .pending = cordon_workspace_has_changes(workspace),
        .path = g_steal_pointer(&path),
    };
    g_ptr_array_add(list, g_memdup2(&conversation, sizeof conversation));
}

static void add_all_of(GPtrArray *list, const CordonWorkspace *workspace, const char *wanted)
{
    /* The one that is under way is still on the guest's disk. */
    const char *open = cordon_workspace_state(workspace) != CORDON_WORKSPACE_CLOSED
                           ? cordon_json_string(workspace->facts, "agent")
                           : NULL;
    g_auto(GStrv) entries = cordon_list_folder(workspace->dir, NULL);

    if (open != NULL && (wanted == NULL || g_str_equal(open, wanted)))
        add(list, workspace, open, TRUE);
    for (gsize i = 0; entries != NULL && entries[i] != NULL; i++) {
        if (!g_str_has_prefix(entries[i], CORDON_CONVERSATION_PREFIX))
            continue;

        const char *agent = entries[i] + strlen(CORDON_CONVERSATION_PREFIX);
        if (g_strcmp0(agent, open) != 0 && (wanted == NULL || g_str_equal(agent, wanted)))
            add(list, workspace, agent, FALSE);
    }
}

static int latest_first(gconstpointer a, gconstpointer b)
{
    gint64 one = (*(CordonConversation *const *)a)->time,
           other = (*(CordonConversation *const *)b)->time;

    return (one < other) - (one > other);
}

GPtrArray *cordon_conversations_list(const char *project, const char *agent)
{
    g_autoptr(GPtrArray) workspaces = cordon_workspace_list(project);
    GPtrArray *list = g_ptr_array_new_with_free_func(conversation_free);

    for (guint i = 0; i < workspaces->len; i++)
        add_all_of(list, workspaces->pdata[i], agent);
    g_ptr_array_sort(list, latest_first);
    return list;
}

/* Returns: (nullable): the job's unchecked result. One that cannot be read is still listed. */
static json_t *look_into(const CordonConversation *conversation, const char *id)
{
    cordon_autofd int parcel = open(conversation->path, O_RDONLY | O_CLOEXEC);
    g_autoptr(CordonJob) job =
        cordon_job_new("conversation", json_pack("{ss so}", "name", conversation->name, "id",
                                                 cordon_json_from_bytes(id)));

    if (parcel < 0)
        return NULL;
    cordon_job_pass(job, parcel);
    return cordon_job_run(job, NULL);
}

static void add_earlier(GPtrArray *list, const CordonConversation *last, const json_t *session)
{
    CordonConversation earlier = *last;

    earlier.name = g_strdup(last->name);
    earlier.agent = g_strdup(last->agent);
    earlier.path = g_strdup(last->path);
    earlier.session = g_strdup(cordon_json_string(session, "id"));
    earlier.title = g_strdup(cordon_json_string(session, "title"));
    earlier.time = CLAMP(cordon_json_int(session, "time"), 0, (last->time - 1) / G_USEC_PER_SEC) *
                   G_USEC_PER_SEC;
    g_ptr_array_add(list, g_memdup2(&earlier, sizeof earlier));
}

void cordon_conversations_open(GPtrArray *list, guint count)
{
    count = MIN(count, list->len);
    for (guint i = 0; i < count; i++) {
        CordonConversation *last = list->pdata[i];
        g_autoptr(json_t) result = look_into(last, NULL);
        const json_t *sessions = cordon_sessions_read(result), *session;
        gsize at;

        json_array_foreach (sessions, at, session) {
            if (at == 0)
                last->title = g_strdup(cordon_json_string(session, "title"));
            else if (*cordon_json_string(session, "id") != '\0')
                add_earlier(list, last, session);
        }
    }
    g_ptr_array_sort(list, latest_first);
}

const CordonConversation *cordon_conversations_find(const GPtrArray *list, const char *id)
{
    for (guint i = 0; i < list->len; i++) {
        if (g_str_equal(cordon_conversation_id(list->pdata[i]), id))
            return list->pdata[i];
    }
    for (guint i = 0; strlen(id) >= SESSION_ID_MIN && i < list->len; i++) {
        g_autoptr(json_t) result = look_into(list->pdata[i], id);

        if (cordon_json_bool(result, "found"))
            return list->pdata[i];
    }
    return NULL;
}
