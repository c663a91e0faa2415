/* Each input is a batch's file of tasks. What passes has a plain name, and is the same as an order.
 */
#include "batch/task-file.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static gboolean take(const CordonBatchTask *task, gpointer data G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    g_autoptr(CordonBatchTask) again = cordon_batch_task_new(task->json, NULL);

    g_assert_true(task->name[0] != '\0' && task->name[0] != '.' && !strchr(task->name, '/'));
    g_assert_true(task->agent != NULL || task->words[0] != NULL);
    g_assert_nonnull(again);
    g_assert_true(json_equal(again->json, task->json));
    return TRUE;
}

static void complain(guint line, const char *why, gpointer data)
{
    guint *last = data;

    g_assert_cmpuint(line, >, *last);
    g_assert_cmpuint(strlen(why), >, 0);
    *last = line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size > 0 ? fmemopen((void *)data, size, "r") : NULL;
    guint last = 0;

    if (file == NULL)
        return 0;

    guint bad = cordon_batch_file_read(file, &(CordonBatchReader){ take, complain, &last });
    g_assert_true((bad == 0) == (last == 0));
    fclose(file);
    return 0;
}
