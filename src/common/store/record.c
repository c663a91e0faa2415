/*
 * The file only grows, so nothing can push an entry out. It is bounded by leaving out the newest
 * entries that the guest causes. Lookups and refusals cost the guest nothing, so they have small
 * rations of their own: a flood of them cannot hide a request that was carried out. Nor can a flood
 * of requests, since one that cannot be written is not sent.
 */
#include "store/record.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "store/record-entry.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MIB ((guint64)1024 * 1024)
#define FILE_MAX (64 * MIB)

typedef struct {
    const char *kind;
    guint64 left; /* bytes */
    guint64 omitted;
} Ration;

enum {
    LOOKUPS,
    REFUSALS,
    CONNECTIONS,
    REQUESTS,
    RATIONS
};

struct CordonRecord {
    int fd;
    guint64 size; /* what the file held, and what we have added */
    Ration rations[RATIONS];
};

static char *format_entry(const char *event, json_t *fields)
{
    gint64 now = g_get_real_time();
    time_t seconds = now / G_USEC_PER_SEC;
    struct tm parts;
    char date[32];

    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    g_autofree char *stamp = g_strdup_printf("%s.%03dZ", date, (int)(now / 1000 % 1000));
    g_autoptr(json_t) entry =
        json_pack("{si ss ss}", "version", CORDON_RECORD_VERSION, "time", stamp, "event", event);
    if (fields) {
        json_object_update_missing(entry, fields);
        json_decref(fields);
    }
    g_autofree char *text = json_dumps(entry, JSON_COMPACT | JSON_ENSURE_ASCII);
    return g_strconcat(text, "\n", NULL);
}

static gboolean append(int fd, const char *event, json_t *fields)
{
    g_autofree char *line = format_entry(event, fields);

    return cordon_write_all(fd, line, strlen(line));
}

static int open_for_append(const char *folder, guint64 *size, GError **error)
{
    g_autofree char *path = g_build_filename(folder, CORDON_RECORD_NAME, NULL);
    cordon_autofd int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    struct stat info;
    char last;

    if (fd < 0 || fstat(fd, &info) < 0) {
        cordon_fail_errno(error, "cannot write to %s", path);
        return -1;
    }
    /* A full disk may have cut the last entry short; it must not spoil the next. */
    if (info.st_size > 0 && pread(fd, &last, 1, info.st_size - 1) == 1 && last != '\n')
        cordon_write_all(fd, "\n", 1);
    *size = (guint64)info.st_size;
    return g_steal_fd(&fd);
}

gboolean cordon_record_add(const char *folder, const char *event, json_t *fields, GError **error)
{
    g_autoptr(json_t) taken = fields;
    guint64 size;
    cordon_autofd int fd = open_for_append(folder, &size, error);

    return fd >= 0 && (append(fd, event, g_steal_pointer(&taken)) ||
                       cordon_fail_errno(error, "cannot add to the record in %s", folder));
}

CordonRecord *cordon_record_open(const char *folder, GError **error)
{
    CordonRecord record = { .rations = {
                                [LOOKUPS] = { "lookups", 2 * MIB },
                                [REFUSALS] = { "refusals", 4 * MIB },
                                [CONNECTIONS] = { "connections", 8 * MIB },
                                [REQUESTS] = { "requests", FILE_MAX },
                            } };

    record.fd = open_for_append(folder, &record.size, error);
    return record.fd < 0 ? NULL : g_memdup2(&record, sizeof record);
}

static Ration *find_ration(CordonRecord *record, const char *event, json_t *fields)
{
    g_autoptr(CordonRecordEntry) entry = cordon_record_entry_new(event, fields);

    if (entry->event == CORDON_RECORD_LOOKUP)
        return &record->rations[LOOKUPS];
    /* Not by verdict: the guest can have a request refused after most of it has gone out. */
    if (entry->event == CORDON_RECORD_BEGIN || entry->event == CORDON_RECORD_RELAY || entry->tcp ||
        entry->sent > 0)
        return &record->rations[REQUESTS];
    return &record->rations[entry->verdict == CORDON_RECORD_REFUSED ? REFUSALS : CONNECTIONS];
}

gboolean cordon_record_add_rationed(CordonRecord *record, const char *event, json_t *fields)
{
    /* The size is a number that no earlier start of this workspace can have used. */
    if (g_str_equal(event, "begin"))
        json_object_set_new(fields, "id", json_integer((json_int_t)record->size));

    Ration *ration = find_ration(record, event, fields);
    g_autofree char *line = format_entry(event, fields);
    gsize size = strlen(line);
    gboolean is_full = record->size + size > FILE_MAX;

    if (ration->omitted > 0) {
        ration->omitted++;
    } else if (size > ration->left || (is_full && ration != &record->rations[REQUESTS]) ||
               !cordon_write_all(record->fd, line, size)) {
        ration->omitted++;
        append(record->fd, "full", json_pack("{ss}", "kind", ration->kind));
    } else {
        ration->left -= size;
        record->size += size;
    }
    return ration->omitted == 0;
}

void cordon_record_close(CordonRecord *record)
{
    for (const Ration *ration = record->rations; ration < record->rations + RATIONS; ration++) {
        if (ration->omitted > 0)
            append(
                record->fd, "omitted",
                json_pack("{ss sI}", "kind", ration->kind, "count", (json_int_t)ration->omitted));
    }
    close(record->fd);
    g_free(record);
}
