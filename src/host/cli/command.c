#include "cli/command.h"

#include "agent/profile.h"
#include "base/error.h"
#include "base/text.h"

GPtrArray *cordon_menu_list(const CordonMenu *menu)
{
    GPtrArray *listed = g_ptr_array_new();

    for (const CordonCommandGroup *group = menu->groups; group->title; group++)
        for (const CordonCommand *const *command = group->commands; *command; command++)
            g_ptr_array_add(listed, (gpointer)*command);
    return listed;
}

const CordonCommand *cordon_menu_find(const CordonMenu *menu, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);

    for (const CordonCommandGroup *group = menu->groups; group->commands; group++) {
        for (const CordonCommand *const *command = group->commands; *command; command++) {
            if (g_str_equal((*command)->name, name))
                return *command;
            if (group->title)
                g_ptr_array_add(names, (char *)(*command)->name);
        }
    }
    if (cordon_profile_exists(name))
        return menu->own_agent;

    const char *nearest = cordon_text_nearest(name, (const char *const *)names->pdata);
    if (nearest)
        cordon_fail(error, "unknown command \"%s\"; did you mean `cordon %s`?", name, nearest);
    else
        cordon_fail(error, "unknown command \"%s\"; `cordon help` lists them", name);
    return NULL;
}

char *cordon_option_form(const CordonOption *option)
{
    GString *form = g_string_new(NULL);

    if (option->letter)
        g_string_append_printf(form, "-%c, ", option->letter);
    g_string_append_printf(form, "--%s", option->name);
    if (cordon_option_is_optional(option))
        g_string_append_printf(form, "[=%s", option->argument + 1);
    else if (option->argument)
        g_string_append_printf(form, " %s", option->argument);
    return g_string_free(form, FALSE);
}

static const CordonFlag *last_option(const CordonArgs *args, const char *name)
{
    const CordonFlag *last = NULL;

    for (const CordonFlag *flag = args->options; flag->name; flag++)
        if (g_str_equal(flag->name, name))
            last = flag;
    return last;
}

gboolean cordon_args_has(const CordonArgs *args, const char *name)
{
    return last_option(args, name) != NULL;
}

const char *cordon_args_value(const CordonArgs *args, const char *name)
{
    const CordonFlag *flag = last_option(args, name);

    return flag ? flag->value : NULL;
}

char **cordon_args_values(const CordonArgs *args, const char *name)
{
    g_autoptr(GStrvBuilder) values = g_strv_builder_new();

    for (const CordonFlag *flag = args->options; flag->name; flag++)
        if (g_str_equal(flag->name, name) && flag->value)
            g_strv_builder_add(values, flag->value);
    return g_strv_builder_end(values);
}
