#include "apply/twins.h"

#include "base/file.h"
#include "base/path.h"
#include "changes/spelling.h"

#include <fcntl.h>
#include <unistd.h>

gboolean cordon_naming_probe(int folder, CordonNaming *naming)
{
    g_autofree char *stem = g_strdup_printf(".cordon-%08x-", g_random_int());
    g_autofree char *name = g_strconcat(stem, "a\u00e9", NULL);
    g_autofree char *capital = g_strconcat(stem, "A\u00e9", NULL);
    g_autofree char *decomposed = g_strconcat(stem, "ae\u0301", NULL);
    cordon_autofd int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return FALSE;
    cordon_close(&fd);
    naming->ignores_case = faccessat(folder, capital, F_OK, 0) == 0;
    naming->ignores_form = faccessat(folder, decomposed, F_OK, 0) == 0;
    return unlinkat(folder, name, 0) == 0;
}

/* ext4 decides by folder, and a new folder is like the one that it is made in. */
static CordonNaming naming_at(int root, const char *path)
{
    g_autofree char *above = g_strdup(path);
    cordon_autofd int folder = -1;
    CordonNaming naming = { 0 };

    while (folder < 0 && cordon_change_path_ascend(above))
        folder = cordon_worktree_folder(root, above);
    /* Where this cannot write, neither can the apply, which will say so. */
    cordon_naming_probe(folder, &naming);
    return naming;
}

static char *key_of(const char *path, CordonNaming naming)
{
    if (naming.ignores_case)
        return cordon_change_path_fold(path);
    return naming.ignores_form && g_utf8_validate(path, -1, NULL)
               ? g_utf8_normalize(path, -1, G_NORMALIZE_NFD)
               : g_strdup(path);
}

/* Two folders would only be joined, so a pair counts if one of them is among @files. */
static void find_twins(CordonApplyPlan *plan, const GPtrArray *alike, GHashTable *files)
{
    const CordonNaming naming = naming_at(plan->root, alike->pdata[0]);
    g_autoptr(GHashTable) firsts = cordon_change_path_table(NULL);

    for (guint i = 0; i < alike->len; i++) {
        g_autofree char *key = key_of(alike->pdata[i], naming);
        const char *path = alike->pdata[i], *first = g_hash_table_lookup(firsts, key);

        if (first == NULL) {
            g_hash_table_insert(firsts, g_steal_pointer(&key), (char *)path);
        } else if (g_hash_table_contains(files, first) || g_hash_table_contains(files, path)) {
            cordon_applied_list(plan->result->twins, first);
            cordon_applied_list(plan->result->twins, path);
        }
    }
}

static void list_twins(CordonApplyPlan *plan, const GPtrArray *arriving, GHashTable *files)
{
    g_autoptr(GHashTable) index = cordon_spellings_index(arriving);
    GHashTableIter iter;
    GPtrArray *alike;

    g_hash_table_iter_init(&iter, index);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&alike)) {
        if (alike->len > 1)
            find_twins(plan, alike, files);
    }
    for (guint i = 0; i < plan->result->twins->len; i++)
        cordon_applied_list(plan->result->conflicts, plan->result->twins->pdata[i]);
}

static void arrive(GPtrArray *arriving, GHashTable *files, char *path, guint32 mode)
{
    if (mode != 0)
        g_ptr_array_add(arriving, path);
    if (mode != 0 && !S_ISDIR(mode))
        g_hash_table_add(files, g_strdup(path));
}

void cordon_plan_twins(CordonApplyPlan *plan)
{
    g_autoptr(CordonSpeller) speller = cordon_speller_new(plan->root);
    g_autoptr(GPtrArray) rerouted = cordon_path_keys(plan->rerouted);
    g_autoptr(GHashTable) files = cordon_change_path_table(NULL);
    g_autoptr(GPtrArray) arriving = g_ptr_array_new();

    for (guint i = 0; i < plan->files->len; i++) {
        const CordonChange *change = plan->files->pdata[i];

        arrive(arriving, files, change->path, change->mode[CORDON_NEW]);
    }
    for (guint i = 0; i < rerouted->len; i++) {
        const CordonRerouted *file = g_hash_table_lookup(plan->rerouted, rerouted->pdata[i]);

        arrive(arriving, files, file->path, file->version[CORDON_IN_MERGE].mode);
    }
    list_twins(plan, arriving, files);
    plan->respelled = cordon_speller_widen(speller, plan->vanishing, arriving);
}
