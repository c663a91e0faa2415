/*
 * What cordon and cordon-probe say to each other. A process asks one server, and ends.
 *
 * Its standard input is one JSON object: "host", "port", "tls" and "prefix" to word requests with,
 * the "names" of the models, and whether their "details" are wanted, which can load a model.
 *
 * On the line it sends {"ask": "dial"} for each request, and gets a socket or {"error": TEXT}. It
 * has no say in where that socket leads. Last it sends one of
 *
 *   {"kind", "ollama_version", "models": [{"id", "context", "tags", "show"}]}   a model per name
 *   {"error": TEXT, "absent": whether there is no model server at all}
 */
#pragma once

#include "base/json.h"

enum {
    CORDON_PROBE_LINE_FD = 3,
    CORDON_PROBE_CAS_FD, /* PEM */
    CORDON_PROBE_KEY_FD, /* empty if there is none */
};

enum {
    CORDON_PROBE_TEXT_MAX = 4096,
    CORDON_PROBE_DEPTH_MAX = 16 /* of "tags" and "show" */
};

gboolean cordon_probe_asks_to_dial(const json_t *message);

/* The most sockets that a survey of so many models takes. */
guint cordon_probe_dials_max(guint models);

json_t *cordon_probe_failure_new(const GError *failure);

/*
 * Checks a last @message. Returns: the server's description, which cordon_bridge_new() takes once
 * the caller has added the "host", "port", "tls", "prefix" and numeric "address" that it dialled:
 *
 *   "kind"            "ollama", "llama-server", "lm-studio", "vllm", "mlx" or "other"
 *   "ollama_version"  if known
 *   "models"          [{"name": one of @names, "id": the server's, "context": 0 if unknown}]
 *
 * Ollama's models also have "tags" and "show", which only the guest looks into. An error is safe
 * to print, and its code is CORDON_ERROR_NOT_FOUND when there is no model server at all.
 */
json_t *cordon_probe_answer_read(const json_t *message, const char *const *names, GError **error);

/* Fails for a message that no honest cordon-probe sends. */
gboolean cordon_probe_misbehaved(GError **error);

/* Returns: "vllm at HOST:PORT", for messages. */
char *cordon_probe_title(const char *kind, const char *host, guint16 port);
