#include "git/trigger.h"

static void free_trigger(gpointer data)
{
    CordonTrigger *trigger = data;

    g_free(trigger->name);
    g_free(trigger->real);
    g_free(trigger->text);
    g_free(trigger);
}

GPtrArray *cordon_triggers_new(void)
{
    return g_ptr_array_new_with_free_func(free_trigger);
}

void cordon_triggers_take(GPtrArray *triggers, CordonTrigger trigger)
{
    g_ptr_array_add(triggers, g_memdup2(&trigger, sizeof trigger));
}
