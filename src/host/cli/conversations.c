/* cordon conversations, and the list that --resume shows. */
#include "cli/conversations.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "discover/project.h"
#include "print/print.h"
#include "terminal/terminal.h"

#include <stdio.h>
#include <string.h>

#define OFFERED_MAX 20
#define TITLE_SHOWN 60

static const CordonOption options[] = {
    { "json", 0, NULL, "Print JSON" },
    { NULL },
};

static const char *describe_state(const CordonConversation *conversation)
{
    if (conversation->state != CORDON_WORKSPACE_CLOSED)
        return cordon_workspace_state_name(conversation->state);
    return conversation->pending ? "has changes" : "-";
}

static char *show_title(const CordonConversation *conversation)
{
    const char *title = conversation->title != NULL ? conversation->title : "";
    g_autofree char *start = g_utf8_substring(title, 0, MIN(g_utf8_strlen(title, -1), TITLE_SHOWN));

    return cordon_text_escape(*start != '\0' ? start : "-");
}

static void print_table(FILE *to, const GPtrArray *list, guint count, gboolean numbered)
{
    static const char format[] = "%s%-*s  %-8s  %-16s  %-11s  %s\n";
    int width = (int)strlen("ID");

    for (guint i = 0; i < count; i++)
        width = MAX(width, (int)strlen(cordon_conversation_id(list->pdata[i])));
    fprintf(to, format, numbered ? "    " : "", width, "ID", "AGENT", "LAST", "STATE",
            "FIRST PROMPT");
    for (guint i = 0; i < count; i++) {
        const CordonConversation *conversation = list->pdata[i];
        g_autoptr(GDateTime) time =
            g_date_time_new_from_unix_local(conversation->time / G_USEC_PER_SEC);
        g_autofree char *when = time != NULL ? g_date_time_format(time, "%F %R") : g_strdup("-");
        g_autofree char *number = g_strdup_printf("%2u  ", i + 1),
                        *title = show_title(conversation);

        fprintf(to, format, numbered ? number : "", width, cordon_conversation_id(conversation),
                conversation->agent, when, describe_state(conversation), title);
    }
}

static const CordonConversation *ask(GPtrArray *list, GError **error)
{
    cordon_conversations_open(list, OFFERED_MAX);

    guint count = MIN(list->len, OFFERED_MAX);
    gboolean can_ask = cordon_terminal_available();

    print_table(stderr, list, count, can_ask);
    if (!can_ask) {
        cordon_fail(error, "there is no terminal to ask on; name one with --resume=ID");
        return NULL;
    }
    for (;;) {
        g_autofree char *line = cordon_terminal_ask("Resume which? [1] ", 0, -1);
        guint64 number = 1;

        if (line == NULL) {
            cordon_fail(error, "no conversation was chosen");
            return NULL;
        }
        if (*g_strstrip(line) == '\0' ||
            g_ascii_string_to_unsigned(line, 10, 1, count, &number, NULL))
            return list->pdata[number - 1];

        const CordonConversation *named = cordon_conversations_find(list, line);
        if (named != NULL)
            return named;
    }
}

const CordonConversation *cordon_conversations_pick(GPtrArray *list, const char *agent,
                                                    const char *id, GError **error)
{
    const CordonConversation *found = id != NULL ? cordon_conversations_find(list, id) : NULL;

    if (list->len == 0)
        cordon_fail(error,
                    "%s has had no conversation in this project under cordon; leave out --resume",
                    agent);
    else if (id == NULL)
        return ask(list, error);
    else if (found == NULL)
        cordon_fail(
            error,
            "%s has no conversation \"%s\" in this project; `cordon conversations` lists them",
            agent, id);
    return found;
}

static void print_json(const GPtrArray *list)
{
    g_autoptr(json_t) all = json_array();

    for (guint i = 0; i < list->len; i++) {
        const CordonConversation *conversation = list->pdata[i];

        json_array_append_new(
            all, json_pack("{ss ss ss sI ss sb ss?}", "id", cordon_conversation_id(conversation),
                           "workspace", conversation->name, "agent", conversation->agent, "time",
                           (json_int_t)(conversation->time / G_USEC_PER_SEC), "state",
                           cordon_workspace_state_name(conversation->state), "pending",
                           conversation->pending, "title", conversation->title));
    }
    cordon_json_print(all);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *project = cordon_project_find_root(NULL, error);
    g_autoptr(GPtrArray) list =
        project != NULL ? cordon_conversations_list(project, args->words[0]) : NULL;

    if (list == NULL)
        return -1;
    cordon_conversations_open(list, list->len);
    if (cordon_args_has(args, "json"))
        print_json(list);
    else
        print_table(stdout, list, list->len, FALSE);
    return 0;
}

const CordonCommand cordon_command_conversations = {
    .name = "conversations",
    .usage = "[AGENT] [--json]",
    .summary = "List the project's conversations",
    .description =
        "Lists the conversations that agents have had in this project, the latest first.\n"
        "`cordon AGENT --resume=ID` takes one up, with the changes that it left pending.",
    .examples = "cordon conversations",
    .options = options,
    .max_words = 1,
    .run = run,
};
