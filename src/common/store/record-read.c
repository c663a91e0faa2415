#include "store/record-read.h"

#include <errno.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/json.h"
#include "store/record.h"

/* Room for the longest command line that Linux takes, escaped. Traffic needs far less. */
#define LINE_SIZE_MAX (16 * 1024 * 1024)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static GPtrArray *entries_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)cordon_record_entry_free);
}

/* Returns: the bytes that the line took; 0 if it has no end, which may be yet to be written. */
static goffset read_line(FILE *file, GString *line)
{
    goffset size = 0;

    g_string_truncate(line, 0);
    for (int byte; (byte = getc_unlocked(file)) != EOF;) {
        size++;
        if (byte == '\n')
            return size;
        if (size <= LINE_SIZE_MAX)
            g_string_append_c(line, (char)byte);
        else
            g_string_truncate(line, 0);
    }
    return 0;
}

static gboolean parts_runs(const CordonRecordEntry *entry)
{
    return entry->event == CORDON_RECORD_START || entry->event == CORDON_RECORD_RESUME ||
           entry->event == CORDON_RECORD_END;
}

/* Takes @entry. Returns: what stands for it, if anything. @ended has the later requests. */
static CordonRecordEntry *join_one(CordonRecordEntry *entry, GHashTable *ended, gboolean running)
{
    g_autoptr(CordonRecordEntry) taken = entry;
    g_autofree char *key = entry->has_id ? cordon_record_entry_identify(entry) : NULL;

    if (key && entry->event == CORDON_RECORD_REQUEST)
        g_hash_table_add(ended, g_steal_pointer(&key));
    else if (key && g_hash_table_remove(ended, key))
        return NULL;
    else if (key && !running)
        return cordon_record_entry_unfinished(entry);
    return g_steal_pointer(&taken);
}

/* Backwards, so that what became of a request is known by the time its "begin" is reached. */
static GPtrArray *join_requests(GPtrArray *entries, gboolean running)
{
    g_autoptr(GHashTable) ended =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) backwards = g_ptr_array_new();
    GPtrArray *joined = entries_new();

    while (entries->len > 0) {
        CordonRecordEntry *entry = g_ptr_array_steal_index(entries, entries->len - 1);

        running = running && !parts_runs(entry);
        if ((entry = join_one(entry, ended, running)))
            g_ptr_array_add(backwards, entry);
    }
    for (guint i = backwards->len; i-- > 0;)
        g_ptr_array_add(joined, backwards->pdata[i]);
    return joined;
}

GPtrArray *cordon_record_read(FILE *file, goffset *offset, gboolean running)
{
    g_autoptr(GPtrArray) entries = entries_new();
    g_autoptr(GString) line = g_string_new(NULL);

    for (goffset size; (size = read_line(file, line)) > 0; *offset += size) {
        g_autoptr(json_t) stored = json_loadb(line->str, line->len, 0, NULL);
        const char *event = cordon_json_string(stored, "event");

        if (cordon_json_int(stored, "version") > CORDON_RECORD_VERSION)
            return NULL;
        if (event && cordon_json_string(stored, "time"))
            g_ptr_array_add(entries, cordon_record_entry_new(event, stored));
    }
    return join_requests(entries, running);
}

GPtrArray *cordon_record_load_from(const char *folder, goffset *offset, gboolean running,
                                   GError **error)
{
    g_autofree char *path = g_build_filename(folder, CORDON_RECORD_NAME, NULL);
    g_autoptr(FILE) file = fopen(path, "re");

    if (!file && errno == ENOENT)
        return entries_new();
    if (!file || fseeko(file, *offset, SEEK_SET) < 0) {
        cordon_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    GPtrArray *entries = cordon_record_read(file, offset, running);
    if (!entries)
        cordon_fail(error, "%s was written by a newer cordon; upgrade to read it", path);
    return entries;
}

GPtrArray *cordon_record_load(const char *folder, GError **error)
{
    goffset offset = 0;

    return cordon_record_load_from(folder, &offset, FALSE, error);
}
