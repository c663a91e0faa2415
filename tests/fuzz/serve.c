/*
 * Each input is a request to `cordon serve`, as its HTTP library hands one over: a line each for
 * the method and the path, lines of "NAME:VALUE" or "?NAME:VALUE", an empty line, and the body.
 */
#include "serve/answer.h"
#include "serve/fault.h"
#include "serve/guard.h"
#include "serve/narrow.h"
#include "serve/query.h"
#include "serve/wishes.h"

#include "base/process.h"
#include "wire/service.h"

#include <stdint.h>
#include <string.h>

#define KEY "e2b_key"

static CordonCall *read_head(const char *head)
{
    g_auto(GStrv) lines = g_strsplit(head, "\n", -1);

    if (g_strv_length(lines) < 2)
        return NULL;

    CordonCall *call = cordon_call_new(lines[0], lines[1]);
    for (char **line = lines + 2; *line != NULL; line++) {
        char *value = *line + strcspn(*line, ":");

        if (*value != '\0')
            *value++ = '\0';
        if (**line == '?')
            cordon_call_add_query(call, *line + 1, value, strlen(value));
        else
            cordon_call_add_header(call, *line, value, strlen(value));
    }
    return call;
}

/* A failure always has words for the client, and is never put down to the server. */
static void check_outcome(const CordonCall *call, gboolean done, GError **error)
{
    g_auto(CordonAnswer) answer = { 0 };

    g_assert_true(done == (*error == NULL));
    if (done)
        return;
    g_assert_cmpint(cordon_fault_of(*error), !=, CORDON_FAULT_FAILED);
    cordon_answer_error(&answer, call, TRUE, *error);
    g_assert_cmpuint(g_bytes_get_size(answer.body), >, strlen("{\"code\":400,\"message\":\"\"}"));
    g_clear_error(error);
}

static void check_guard(const CordonCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *sandbox = NULL;
    gboolean admitted = cordon_guard_admit(call, KEY, CORDON_STRV("sbx1"), 1, &sandbox, &error);

    check_outcome(call, admitted, &error);
    if (!admitted)
        return;
    g_assert_null(cordon_call_header(call, "origin"));
    g_assert_true((sandbox != NULL) == cordon_call_is_inward(call));
    g_assert_true(sandbox != NULL || g_strcmp0(cordon_call_header(call, "x-api-key"), KEY) == 0);
}

/* Takes @chore. */
static void check_chore(const CordonCall *call, CordonChore *chore, GError **error)
{
    g_autoptr(CordonChore) taken = chore;
    const char *path = taken != NULL ? taken->order.path : NULL;

    check_outcome(call, taken != NULL, error);
    if (path == NULL || (*path == '\0' && taken->order.verb == CORDON_VERB_WRITE))
        return;
    g_assert_true(path[0] == '/' && strstr(path, "/../") == NULL);
    g_assert_cmpuint(strlen(path), <=, CORDON_PATH_MAX);
    g_assert_true(taken->order.verb != CORDON_VERB_START || taken->order.words[0] != NULL);
}

static void check_network(const CordonCall *call, const json_t *wishes)
{
    g_autoptr(CordonPolicy) server = cordon_policy_new();
    g_autoptr(GError) error = NULL;
    CordonGrant grant;

    cordon_policy_set(server, "allow", "GET *.a.test/x", NULL);
    gboolean sound = cordon_narrow_check(server, wishes, &error);
    check_outcome(call, sound, &error);

    g_autoptr(CordonPolicy) policy = sound ? cordon_narrow(server, wishes, NULL) : NULL;
    g_assert_true(sound == (policy != NULL));
    for (guint i = 0; sound && i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        g_assert_true(g_str_has_prefix(rule->text, "GET ") &&
                      g_str_has_suffix(rule->text, ".a.test/x"));
        cordon_policy_route(policy, rule->host, 443, &grant);
        g_assert_cmpint(grant, <=, CORDON_GRANT_WILDCARD);
    }
}

static void check_query(const CordonCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonQuery) query = cordon_query_new(call, &error);
    g_autoptr(json_t) facts = json_pack("{s{ss}}", "metadata", "a", "b");
    g_autofree char *token = NULL;

    check_outcome(call, query != NULL, &error);
    if (query == NULL)
        return;
    cordon_query_offer(query, "sbx1", facts, "running", json_object());
    cordon_query_offer(query, "sbx2", facts, "paused", json_object());

    g_autoptr(json_t) page = cordon_query_page(query, &token);
    g_assert_cmpuint(json_array_size(page) + (token != NULL), <=, 2);
}

static void check_body(const CordonCall *call, const uint8_t *body, size_t size)
{
    g_autoptr(GError) error = NULL;
    gssize length;

    check_outcome(call, cordon_chore_find_envelope(body, size, &length, &error), &error);
    g_assert_true(length < 0 || CORDON_ENVELOPE_HEADER + (size_t)length <= size);
    check_chore(call, cordon_chore_from_rpc(call, body, size, &error), &error);
    check_chore(call, cordon_chore_from_input(body, size, &error), &error);
    check_chore(call, cordon_chore_for_files(call, &error), &error);
    for (CordonWish kind = 0; kind < CORDON_N_WISHES; kind++) {
        g_autoptr(json_t) wishes = cordon_wishes_read(kind, body, size, &error);

        check_outcome(call, wishes != NULL, &error);
        if (wishes != NULL && kind == CORDON_WISH_CREATE)
            check_network(call, wishes);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *head = g_strndup((const char *)data, size);
    char *end = head != NULL ? strstr(head, "\n\n") : NULL;

    if (end == NULL)
        return 0;
    *end = '\0';

    g_autoptr(CordonCall) call = read_head(head);
    size_t used = (size_t)(end - head) + 2;
    if (call != NULL) {
        check_guard(call);
        check_query(call);
        check_body(call, data + used, size - used);
    }
    return 0;
}
