/* The asking is done by cordon-probe, so that the command itself never loads TLS or parses HTTP. */
#include "client/model-server.h"

#include "base/error.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/process.h"
#include "store/workspace.h"

#include <string.h>

/* A coding agent's first request alone can be 15,000 tokens. */
enum {
    AGENT_CONTEXT = 32768,
    ANSWER_MAX = 1 << 20
};

static void wipe(gpointer text)
{
    explicit_bzero(text, strlen(text));
    g_free(text);
}

/* A guest that answers on a usual port must not be taken for the server, and sent the prompts. */
static json_t *list_guest_places(void)
{
    g_autoptr(GPtrArray) workspaces = cordon_workspace_list(NULL);
    json_t *places = json_object();

    for (guint i = 0; i < workspaces->len; i++) {
        const CordonWorkspace *workspace = workspaces->pdata[i];
        g_autoptr(CordonPolicy) policy =
            cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING
                ? cordon_policy_from_json(json_object_get(workspace->facts, "policy"), NULL)
                : NULL;

        for (guint j = 0; policy && j < policy->publish->len; j++) {
            g_autofree char *place = g_strdup_printf(
                "127.0.0.1:%u", g_array_index(policy->publish, CordonPublish, j).host_port);

            json_object_set_new(places, place, json_string(workspace->name));
        }
    }
    return places;
}

json_t *cordon_model_server_find(const CordonPolicy *policy, const char *key, GError **error)
{
    if (key && !policy->model_server) {
        cordon_fail(error, "--model-key needs --model-server, to say which server may see it");
        return NULL;
    }

    g_autoptr(json_t) json = cordon_policy_to_json(policy);
    json_object_set_new(json, "guests", list_guest_places());

    g_autofree char *line = json_dumps(json, JSON_COMPACT);
    char *text = g_strconcat(line, "\n", key, NULL);
    g_autoptr(GBytes) question = g_bytes_new_with_free_func(text, strlen(text), wipe, text);
    g_autofree char *probe = cordon_helper_path("cordon-probe");
    CordonSpawn how = { .argv = CORDON_STRV(probe) };
    g_autoptr(GBytes) answer = cordon_run_checked(&how, question, ANSWER_MAX, error);

    if (!answer)
        return NULL;

    g_autoptr(json_t) server = json_loads(g_bytes_get_data(answer, NULL), 0, NULL);
    const char *problem = cordon_json_string(server, "error");
    if (!server || problem) {
        cordon_fail(error, "%s", problem ? problem : "cordon-probe gave no answer");
        return NULL;
    }
    return g_steal_pointer(&server);
}

char *cordon_model_server_context_warning(const json_t *server)
{
    const json_t *models = json_object_get(server, "models");
    gboolean ollama = g_strcmp0(cordon_json_string(server, "kind"), "ollama") == 0;

    for (gsize i = 0; i < json_array_size(models); i++) {
        const json_t *model = json_array_get(models, i);
        gint64 context = cordon_json_int(model, "context");

        if (context > 0 && context < AGENT_CONTEXT)
            return g_strdup_printf("%s has a context of %" G_GINT64_FORMAT " tokens, too small for "
                                   "an agent; %s",
                                   cordon_json_string(model, "name"), context,
                                   ollama ? "Ollama cuts longer prompts silently. Restart it with "
                                            "OLLAMA_CONTEXT_LENGTH=65536"
                                          : "restart the server with 65536 or more");
    }
    return NULL;
}
