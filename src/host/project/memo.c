/* The file is an array of records sorted by stamp. Losing it costs only time. */
#include "project/memo.h"

#include <stdlib.h>
#include <string.h>

#include "base/dirs.h"
#include "base/file.h"

#define VERSION "1"
#define FILE_COST 16384        /* opening a file, in bytes read */
#define WORTH_SAVING (4 << 20) /* bytes read */

typedef struct {
    CordonStamp stamp;
    char answer[72];
} Record;

struct CordonMemo {
    char *file;
    GMappedFile *stored;
    GArray *used; /* Record */
    guint64 cost; /* of the answers that are not stored */
    gint64 opened;
};

CordonMemo *cordon_memo_open(const char *folder, const char *question)
{
    g_autofree char *key = g_strjoin("\n", VERSION, question, folder, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    CordonMemo *memo = g_new0(CordonMemo, 1);

    memo->file = cordon_dir_path(CORDON_DIR_CACHE, "packs", "memos", name, NULL);
    memo->stored = g_mapped_file_new(memo->file, FALSE, NULL);
    memo->used = g_array_new(FALSE, FALSE, sizeof(Record));
    memo->opened = g_get_real_time();
    return memo;
}

static int compare_stamps(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(CordonStamp));
}

void cordon_memo_close(CordonMemo *memo)
{
    g_autofree char *folder = g_path_get_dirname(memo->file);

    if (memo->cost >= WORTH_SAVING && cordon_make_dir(folder, NULL)) {
        g_array_sort(memo->used, compare_stamps);
        cordon_write_file(memo->file, memo->used->data, memo->used->len * sizeof(Record), NULL);
    }
    g_clear_pointer(&memo->stored, g_mapped_file_unref);
    g_array_unref(memo->used);
    g_free(memo->file);
    g_free(memo);
}

const char *cordon_memo_recall(CordonMemo *memo, const CordonStamp *stamp)
{
    gsize count = memo->stored ? g_mapped_file_get_length(memo->stored) / sizeof(Record) : 0;
    const Record *record = count == 0 ? NULL
                                      : bsearch(stamp, g_mapped_file_get_contents(memo->stored),
                                                count, sizeof(Record), compare_stamps);

    if (record == NULL || record->answer[sizeof record->answer - 1] != '\0')
        return NULL;
    g_array_append_vals(memo->used, record, 1);
    return record->answer;
}

void cordon_memo_note(CordonMemo *memo, const CordonStamp *stamp, const char *answer)
{
    Record record = { *stamp, "" };

    if (cordon_stamp_is_racy(stamp, memo->opened) ||
        g_strlcpy(record.answer, answer, sizeof record.answer) >= sizeof record.answer)
        return;
    g_array_append_val(memo->used, record);
    memo->cost += FILE_COST + stamp->size;
}
