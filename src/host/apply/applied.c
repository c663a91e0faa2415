#include "apply/applied.h"

static void placed_free(gpointer data)
{
    CordonPlaced *placed = data;

    g_free(placed->home);
    g_free(placed->name);
    g_free(placed);
}

CordonApplied *cordon_applied_new(void)
{
    CordonApplied *applied = g_new0(CordonApplied, 1);
    GPtrArray **lists[] = { &applied->applied,  &applied->merged,     &applied->marked,
                            &applied->held,     &applied->skipped,    &applied->conflicts,
                            &applied->branches, &applied->user_edits, &applied->awaited,
                            &applied->staged,   &applied->twins };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    applied->approved = g_ptr_array_new_with_free_func(g_free);
    applied->refs = g_ptr_array_new_with_free_func(placed_free);
    return applied;
}

void cordon_applied_free(CordonApplied *applied)
{
    GPtrArray *lists[] = { applied->applied,  applied->merged,     applied->marked,
                           applied->held,     applied->skipped,    applied->conflicts,
                           applied->branches, applied->user_edits, applied->awaited,
                           applied->staged,   applied->twins };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_ptr_array_unref(applied->approved);
    g_ptr_array_unref(applied->refs);
    g_clear_pointer(&applied->landed, cordon_landed_free);
    g_free(applied);
}

void cordon_applied_list(GPtrArray *paths, const char *path)
{
    g_ptr_array_add(paths, g_strdup(path));
}
