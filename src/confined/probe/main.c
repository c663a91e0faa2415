/*
 * cordon-probe: finds the model server. It reads a policy as one line of JSON and then the key,
 * if any, and prints the server's description or {"error": ...}. Beside the policy's own keys,
 * "guests" maps each place that leads into a workspace to its name.
 */
#include "probe/survey.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "policy/policy.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    QUESTION_MAX = 16 << 20
};

/* Ollama; llama-server and mlx_lm.server; LM Studio; vLLM. */
static const char *const usual_places[] = { "127.0.0.1:11434", "127.0.0.1:8080", "127.0.0.1:1234",
                                            "127.0.0.1:8000" };

static json_t *survey_named(const CordonPolicy *policy, const char *url, const char *key,
                            GError **error)
{
    g_autoptr(CordonModelClient) client = cordon_model_client_new(url, error);

    if (!client)
        return NULL;
    client->key = key;
    client->cas = (const char *const *)policy->upstream_cas->pdata;

    json_t *server =
        cordon_model_survey(client, (const char *const *)policy->local_models->pdata, error);
    if (server)
        cordon_model_survey_details(client, server);
    return server;
}

/* Returns: the one usual place where a server has all the models. */
static const char *search(const CordonPolicy *policy, const json_t *guests, GError **error)
{
    g_autoptr(GString) problems = g_string_new(NULL);
    g_autoptr(json_t) first = NULL;
    const char *place = NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(usual_places); i++) {
        const char *guest = cordon_json_string(guests, usual_places[i]);

        if (guest) {
            g_string_append_printf(problems,
                                   "%s%s leads to the workspace %s, which only "
                                   "--model-server can choose",
                                   problems->len ? "; " : "", usual_places[i], guest);
            continue;
        }

        g_autoptr(CordonModelClient) client = cordon_model_client_new(usual_places[i], NULL);
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) server =
            cordon_model_survey(client, (const char *const *)policy->local_models->pdata, &failure);

        if (server && first) {
            cordon_fail(error, "both %s and %s have that model; choose one with --model-server URL",
                        cordon_json_string(first, "where"), cordon_json_string(server, "where"));
            return NULL;
        }
        if (server) {
            first = g_steal_pointer(&server);
            place = usual_places[i];
        } else if (failure->code != CORDON_ERROR_NOT_FOUND) {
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

static json_t *find(GError **error)
{
    g_autoptr(GBytes) input = cordon_read_all(STDIN_FILENO, QUESTION_MAX);
    const char *text = input ? g_bytes_get_data(input, NULL) : "";
    gsize length = strcspn(text, "\n");
    const char *key = text[length] && text[length + 1] ? text + length + 1 : NULL;
    g_autoptr(json_t) json = json_loadb(text, length, 0, NULL);
    g_autoptr(CordonPolicy) policy = cordon_policy_from_json(json, error);

    if (!policy)
        return NULL;

    const char *url = policy->model_server ? policy->model_server
                                           : search(policy, json_object_get(json, "guests"), error);
    return url ? survey_named(policy, url, key, error) : NULL;
}

int main(void)
{
    g_autoptr(GError) error = NULL;

    prctl(PR_SET_DUMPABLE, 0);
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        return CORDON_EXIT_FAILURE;

    g_autoptr(json_t) answer = find(&error);
    if (!answer) {
        g_autofree char *shown = cordon_text_escape(error ? error->message : "a name is not UTF-8");
        answer = json_pack("{s:s}", "error", shown);
    }
    return json_dumpfd(answer, STDOUT_FILENO, JSON_COMPACT) == 0 ? 0 : CORDON_EXIT_FAILURE;
}
