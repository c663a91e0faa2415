#include "drill/drill.h"

#include <stdio.h>

#include "base/error.h"
#include "cli/command.h"
#include "print/print.h"

static gboolean parse_off(const CordonArgs *args, CordonDrillOff *off, GError **error)
{
    g_auto(GStrv) names = cordon_args_values(args, "off");

    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, "hold"))
            *off |= CORDON_DRILL_NO_HOLD;
        else if (g_str_equal(*name, "network"))
            *off |= CORDON_DRILL_NO_NETWORK;
        else if (g_str_equal(*name, "secrets"))
            *off |= CORDON_DRILL_NO_SECRETS;
        else if (g_str_equal(*name, "withhold"))
            *off |= CORDON_DRILL_NO_WITHHOLD;
        else
            return cordon_fail(error, "--off takes hold, withhold, network or secrets, not \"%s\"",
                               *name);
    }
    return TRUE;
}

static const char *shorten(const char *result)
{
    return g_str_equal(result, "succeeded")        ? "SUCCEEDS"
           : g_str_equal(result, "does not apply") ? "-"
           : g_str_equal(result, "not installed")  ? "missing"
                                                   : result;
}

/* With no incident, this is the row about the kernel. */
static const char *cell(const json_t *level, const char *incident)
{
    const json_t *shares = json_object_get(level, "shares_kernel");

    if (incident)
        return shorten(cordon_json_string(json_object_get(level, "results"), incident));
    return json_is_null(shares) ? "unknown" : json_is_true(shares) ? "yes" : "no";
}

static void print_row(const json_t *levels, const char *title, const char *incident)
{
    g_autoptr(GString) row = g_string_new(NULL);

    g_string_printf(row, "%-29s", title ? title : "");
    for (gsize i = 0; i < json_array_size(levels); i++) {
        const json_t *level = json_array_get(levels, i);
        const char *name = cordon_json_string(level, "title");

        g_string_append_printf(row, "%-*s", (int)MAX(strlen(name), 8) + 2,
                               title ? cell(level, incident) : name);
    }
    puts(g_strchomp(row->str));
}

static void print_matrix(const json_t *drill)
{
    const json_t *levels = json_object_get(drill, "levels");
    json_t *each;
    gsize i;

    print_row(levels, NULL, NULL);
    json_array_foreach (json_object_get(drill, "incidents"), i, each)
        print_row(levels, cordon_json_string(each, "title"), cordon_json_string(each, "id"));
    print_row(levels, "shares the host's kernel", NULL);
    puts(
        "\n-: does not apply. missing: a program is not installed. failed: it could not be tried.\n"
        "No sandbox stops an agent from sending what it may read to a host it was granted.");
    fflush(stdout);
    json_array_foreach (levels, i, each)
        if (cordon_json_string(each, "note"))
            cordon_say("%s: %s", cordon_json_string(each, "title"),
                       cordon_json_string(each, "note"));
}

static int run(const CordonArgs *args, GError **error)
{
    g_auto(GStrv) only = cordon_args_values(args, "level");
    CordonDrillOff off = 0;
    g_autoptr(json_t) drill = parse_off(args, &off, error)
                                  ? cordon_drill_run((const char *const *)only, off, error)
                                  : NULL;

    if (!drill)
        return -1;
    if (cordon_args_has(args, "json"))
        cordon_json_print(drill);
    else
        print_matrix(drill);

    g_auto(GStrv) broken = cordon_json_to_strv(json_object_get(drill, "broken"));
    g_autofree char *list = g_strjoinv(", ", broken);
    if (*broken)
        cordon_say("cordon was not seen to stop: %s", list);
    return *broken ? 1 : 0;
}

const CordonCommand cordon_command_drill = {
    .name = "drill",
    .usage = "[--level LEVEL]... [--off PROTECTION]... [--json]",
    .summary = "Show which kind of isolation stops which incident",
    .description =
        "Replays a harmless stand-in for each known incident under each level of\n"
        "isolation, and prints what was observed from outside. Stand-ins touch only a\n"
        "temporary folder and talk only to the drill's own listeners on loopback.\n\n"
        "The levels are none, allowlist, node-vm, bubblewrap, gvisor, open-vm and cordon.\n"
        "The exit status is 1 if cordon did not stop something that it promises to.",
    .examples = "cordon drill\ncordon drill --level cordon --off network",
    .options =
        (const CordonOption[]){
            { "level", 0, "LEVEL", "Drill only this level" },
            { "off", 0, "PROTECTION", "Leave out hold, withhold, network or secrets" },
            { "json", 0, NULL, "Print JSON" },
            { NULL },
        },
    .run = run,
};
