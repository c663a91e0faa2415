/*
 * Objects are chosen by reachability, one by one: a pack file of the host's may also hold stashes
 * and abandoned commits. A loose object is copied as it is. The rest go through pack-objects,
 * which reuses their compressed bytes. Nothing is compressed twice either way.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "project/history.h"
#include "project/host-git.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* A path may not be UTF-8, as a JSON key must. */
static char *note_key(const CordonHistory *history)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, history->folder, -1);
}

static const json_t *find_note(const CordonHistory *history, const json_t *notes)
{
    g_autofree char *key = note_key(history);

    return json_object_get(notes, key);
}

void cordon_history_note(const CordonHistory *history, json_t *notes)
{
    g_autofree char *key = note_key(history);
    json_t *tips = json_array();

    for (guint i = 0; i < history->tips->len; i++)
        json_array_append_new(tips, json_string(history->tips->pdata[i]));
    json_object_set_new(notes, key,
                        json_pack("{s:s?,s:s,s:o}", "head", history->head, "extent",
                                  history->extent, "tips", tips));
}

const char *cordon_history_noted_head(const CordonHistory *history, const json_t *notes)
{
    return cordon_json_string(find_note(history, notes), "head");
}

/* Returns: rev-list's input for what @wanted reach and @known do not; empty if clearly nothing. */
static GString *list_beyond(const GPtrArray *wanted, const GPtrArray *known, const char *more)
{
    g_autoptr(GHashTable) set = g_hash_table_new(cordon_hash_string, g_str_equal);
    GString *input = g_string_new(more);

    for (guint i = 0; i < known->len; i++)
        g_hash_table_add(set, known->pdata[i]);
    for (guint i = 0; i < wanted->len; i++) {
        if (!g_hash_table_contains(set, wanted->pdata[i]))
            g_string_append_printf(input, "%s\n", (char *)wanted->pdata[i]);
    }
    for (guint i = 0; input->len > 0 && i < known->len; i++)
        g_string_append_printf(input, "^%s\n", (char *)known->pdata[i]);
    return input;
}

static GPtrArray *noted_tips(const CordonHistory *history, const json_t *notes)
{
    const json_t *tips = json_object_get(find_note(history, notes), "tips");
    GPtrArray *list = g_ptr_array_new();

    for (gsize i = 0; i < json_array_size(tips); i++) {
        if (json_is_string(json_array_get(tips, i)))
            g_ptr_array_add(list, (char *)json_string_value(json_array_get(tips, i)));
    }
    return list;
}

static const char *missing_option(const CordonHistory *history)
{
    return history->partial ? "--missing=allow-any" : "--missing=error";
}

gboolean cordon_history_covers(const CordonHistory *history, const json_t *notes)
{
    if (g_strcmp0(cordon_json_string(find_note(history, notes), "extent"), history->extent) != 0)
        return FALSE;
    g_autoptr(GPtrArray) noted = noted_tips(history, notes);
    g_autoptr(GString) input = list_beyond(noted, history->tips, "");

    if (input->len == 0)
        return TRUE;
    g_autoptr(GString) lost = cordon_host_git_ask(
        history->shadow,
        CORDON_STRV("rev-list", "--objects", "-1", missing_option(history), "--stdin"), input,
        NULL);

    return lost != NULL && lost->len == 0;
}

static FILE *scratch_file(const CordonHistory *history, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(history->shadow->git_dir, name, NULL);
    FILE *file = fopen(path, "w+e");

    if (file == NULL)
        cordon_fail_errno(error, "cannot create %s", path);
    return file;
}

/* Returns: a file of lines "ID" or "ID PATH", which can run to millions. */
static FILE *list_objects(const CordonHistory *history, const json_t *notes, const char *more,
                          GError **error)
{
    g_autoptr(GPtrArray) noted = noted_tips(history, notes);
    g_autoptr(GString) input = list_beyond(history->tips, noted, more);
    g_autoptr(FILE) list = scratch_file(history, "listed", error);

    if (list == NULL ||
        (input->len > 0 &&
         !cordon_host_git_run(history->shadow,
                              CORDON_STRV("rev-list", "--objects", "--ignore-missing",
                                          missing_option(history), "--stdin"),
                              input, fileno(list), error)))
        return NULL;
    rewind(list);
    return g_steal_pointer(&list);
}

gboolean cordon_history_mentions(const CordonHistory *history, const json_t *notes,
                                 const CordonGlobs *hide, gboolean *found, GError **error)
{
    g_autoptr(FILE) list = list_objects(history, notes, "", error);
    g_autofree char *line = NULL;
    gsize room = 0;

    while (list != NULL && !*found && getline(&line, &room, list) > 0) {
        char *space = strchr(line, ' ');

        line[strcspn(line, "\n")] = '\0';
        if (space == NULL || space[1] == '\0')
            continue;
        g_autofree char *path = g_build_filename(history->checkout->path, space + 1, NULL);

        /* The line does not say whether it is a folder, so assume that it is. */
        *found = cordon_globs_cover(hide, path, TRUE);
    }
    return list != NULL;
}

static gboolean add_packs(const CordonHistory *history, const char *folder, CordonDisk *disk,
                          GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    const char *file;

    while (dir != NULL && (file = g_dir_read_name(dir)) != NULL) {
        g_autofree char *path = g_build_filename(folder, file, NULL);
        g_autofree char *name = g_strconcat("objects/pack/", file, NULL);
        g_autofree char *promisor = g_strdup_printf("%.*s.promisor", (int)strcspn(name, "."), name);
        cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);

        if (!cordon_disk_add_file(disk, history->folder, name, fd, error) ||
            (history->partial && !cordon_disk_add_text(disk, history->folder, promisor, "", error)))
            return FALSE;
    }
    return dir != NULL;
}

static gboolean pack_objects(const CordonHistory *history, FILE *list, CordonDisk *disk,
                             GError **error)
{
    g_autofree char *folder = g_build_filename(history->shadow->git_dir, "packed", NULL);
    g_autofree char *base = g_build_filename(folder, "pack", NULL);

    if (fflush(list) != 0 || ferror(list))
        return cordon_fail_errno(error, "cannot write in %s", history->shadow->git_dir);
    if (ftell(list) == 0)
        return TRUE;
    rewind(list);
    return cordon_make_dir(folder, error) &&
           cordon_host_git_filter(history->shadow,
                                  CORDON_STRV("pack-objects", "-q", "--window=0", "--compression=1",
                                              "--delta-base-offset", base),
                                  fileno(list), -1, error) &&
           add_packs(history, folder, disk, error) && cordon_remove_tree(folder, error);
}

gboolean cordon_history_add_objects(const CordonHistory *history, const json_t *notes,
                                    CordonDisk *disk, GError **error)
{
    cordon_autofd int source = open(history->source->common_dir, O_PATH | O_CLOEXEC);
    g_autoptr(FILE) list = list_objects(history, notes, notes ? history->staged->str : "", error);
    g_autoptr(FILE) rest = list ? scratch_file(history, "to-pack", error) : NULL;
    g_autofree char *line = NULL;
    gsize room = 0;

    if (rest == NULL)
        return FALSE;
    while (getline(&line, &room, list) > 2) {
        int length = (int)strcspn(line, " \n");
        g_autofree char *name = g_strdup_printf("objects/%.2s/%.*s", line, length - 2, line + 2);
        cordon_autofd int fd = cordon_open_beneath(source, name, O_RDONLY | O_NONBLOCK, 0);

        if (fd < 0)
            fprintf(rest, "%.*s\n", length, line);
        else if (!cordon_disk_add_file(disk, history->folder, name, fd, error))
            return FALSE;
    }
    return pack_objects(history, rest, disk, error);
}
