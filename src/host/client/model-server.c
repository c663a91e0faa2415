#include "client/model-server.h"

#include "base/error.h"
#include "base/json.h"
#include "client/model-probe.h"
#include "messages/probe.h"
#include "store/workspace.h"

/* A coding agent's first request alone can be 15,000 tokens. */
enum {
    AGENT_CONTEXT = 32768
};

/* Ollama; llama-server and mlx_lm.server; LM Studio; vLLM. */
static const char *const usual_places[] = { "127.0.0.1:11434", "127.0.0.1:8080", "127.0.0.1:1234",
                                            "127.0.0.1:8000" };

/* A guest that answers on a usual port must not be taken for the server, and sent the prompts. */
static json_t *list_guest_places(void)
{
    g_autoptr(GPtrArray) workspaces = cordon_workspace_list(NULL);
    json_t *places = json_object();

    for (guint i = 0; i < workspaces->len; i++) {
        const CordonWorkspace *workspace = workspaces->pdata[i];
        g_autoptr(CordonPolicy) policy =
            cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING
                ? cordon_policy_from_facts(workspace->facts, NULL)
                : NULL;

        for (guint j = 0; policy && j < policy->publish->len; j++) {
            g_autofree char *place = g_strdup_printf(
                "127.0.0.1:%u", g_array_index(policy->publish, CordonPublish, j).host_port);

            json_object_set_new(places, place, json_string(workspace->name));
        }
    }
    return places;
}

static char *title_of(const json_t *server)
{
    return cordon_probe_title(cordon_json_string(server, "kind"),
                              cordon_json_string(server, "host"),
                              (guint16)cordon_json_int(server, "port"));
}

static json_t *try_place(const char *place, const char *const *names, const json_t *guests,
                         GError **error)
{
    const char *guest = cordon_json_string(guests, place);

    if (!guest)
        return cordon_model_probe(&(CordonModelQuestion){ .url = place, .names = names }, error);
    cordon_fail(error, "%s leads to the workspace %s, which only --model-server can choose", place,
                guest);
    return NULL;
}

/* Returns: the one usual place where a server has all the models. */
static const char *search(const char *const *names, GError **error)
{
    g_autoptr(json_t) guests = list_guest_places();
    g_autoptr(GString) problems = g_string_new(NULL);
    g_autofree char *first = NULL;
    const char *place = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(usual_places); i++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) server = try_place(usual_places[i], names, guests, &failure);
        g_autofree char *title = server ? title_of(server) : NULL;

        if (server && first) {
            cordon_fail(error, "both %s and %s have that model; choose one with --model-server URL",
                        first, title);
            return NULL;
        }
        if (server) {
            first = g_steal_pointer(&title);
            place = usual_places[i];
        } else if (cordon_error_code(failure) != CORDON_ERROR_NOT_FOUND) {
            g_string_append_printf(problems, "%s%s", problems->len ? "; " : "", failure->message);
        }
    }
    if (!place && problems->len)
        cordon_fail(error, "%s", problems->str);
    else if (!place)
        cordon_fail(error, "no model server answers on port 11434, 8080, 1234 or 8000; start one "
                           "(ollama serve, llama-server), or pass --model-server URL");
    return place;
}

json_t *cordon_model_server_find(const CordonPolicy *policy, const char *key, GError **error)
{
    if (key && !policy->model_server) {
        cordon_fail(error, "--model-key needs --model-server, to say which server may see it");
        return NULL;
    }

    const char *const *names = (const char *const *)policy->local_models->pdata;
    const CordonModelQuestion question = {
        .url = policy->model_server ? policy->model_server : search(names, error),
        .names = names,
        .details = TRUE,
        .key = key,
        .cas = policy->upstream_cas,
    };
    return question.url ? cordon_model_probe(&question, error) : NULL;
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
