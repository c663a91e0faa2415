#include "messages/landing.h"

#include "changes/path.h"
#include "changes/tip.h"
#include "git/index.h"
#include "messages/intake.h"

#include <limits.h>
#include <string.h>

#define TEXT_MAX 256
#define OBJECT "(100644|100755|120000|160000) ([0-9a-f]{40}|[0-9a-f]{64})"

enum {
    ENTRY = 1,
    STAGED,
    REROUTED
};

void cordon_landing_put_result(CordonBuffer *output, CordonLandingResult result, const char *commit)
{
    cordon_put_u32(output, result);
    cordon_put_string(output, commit);
}

static void put_record(CordonBuffer *output, guint32 kind, const char *path)
{
    cordon_put_u32(output, kind);
    cordon_put_string(output, path);
}

void cordon_landing_put_entry(CordonBuffer *output, const char *path, const char *text)
{
    put_record(output, ENTRY, path);
    cordon_put_string(output, text);
}

void cordon_landing_put_staged(CordonBuffer *output, const char *path)
{
    put_record(output, STAGED, path);
}

void cordon_landing_put_rerouted(CordonBuffer *output, const CordonRerouted *file)
{
    put_record(output, REROUTED, file->path);
    cordon_put_u32(output, (guint32)file->committed);
    for (int i = 0; i < CORDON_VERSIONS; i++) {
        const CordonContent *content = &file->version[i];
        gsize size = content->bytes != NULL ? g_bytes_get_size(content->bytes) : 0;

        cordon_put_u32(output, cordon_mode_simplify(content->mode));
        cordon_put_u64(output, size);
        if (size > 0)
            cordon_buffer_append(output, g_bytes_get_data(content->bytes, NULL), size);
    }
}

void cordon_rerouted_free(CordonRerouted *file)
{
    for (int i = 0; i < CORDON_VERSIONS; i++)
        cordon_content_clear(&file->version[i]);
    g_free(file->path);
    g_free(file);
}

void cordon_landing_free(CordonLanding *landing)
{
    g_free(landing->commit);
    g_hash_table_unref(landing->entries);
    g_ptr_array_unref(landing->staged);
    g_ptr_array_unref(landing->rerouted);
    g_free(landing);
}

static gboolean take_content(CordonReader *reader, GBytes *output, CordonContent *content)
{
    guint32 mode = cordon_take_u32(reader);
    guint64 size = cordon_take_u64(reader);
    gsize at = g_bytes_get_size(output) - reader->left;

    if (cordon_take(reader, size) == NULL || reader->bad)
        return FALSE;
    *content = (CordonContent){ mode, size > 0 ? g_bytes_new_from_bytes(output, at, size)
                                               : g_bytes_new_static("", 0) };
    return mode == CORDON_MODE_FILE || mode == CORDON_MODE_PROGRAM || (mode == 0 && size == 0) ||
           (mode == CORDON_MODE_LINK && size > 0 && size < PATH_MAX);
}

static gboolean take_rerouted(CordonReader *reader, GBytes *output, const char *path,
                              GPtrArray *files)
{
    const CordonRerouted *last = files->len > 0 ? files->pdata[files->len - 1] : NULL;
    CordonRerouted *file = g_new(CordonRerouted, 1);
    gboolean fit = last == NULL || strcmp(last->path, path) < 0;

    *file = (CordonRerouted){ g_strdup(path), cordon_take_u32(reader) != 0 };
    g_ptr_array_add(files, file);
    for (int i = 0; fit && i < CORDON_VERSIONS; i++)
        fit = take_content(reader, output, &file->version[i]);
    return fit;
}

static gboolean take_entry(CordonReader *reader, const GRegex *form, const char *path,
                           CordonLanding *landing)
{
    const char *text = cordon_take_string(reader, TEXT_MAX);

    return g_regex_match(form, text, 0, NULL) &&
           (landing->result == CORDON_LANDING_CONFLICTS || !cordon_index_is_unmerged(text)) &&
           g_hash_table_insert(landing->entries, g_strdup(path), g_strdup(text));
}

static gboolean take_records(CordonReader *reader, GBytes *output, CordonLanding *landing)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^(|" OBJECT " 0|" OBJECT " [123](\n" OBJECT " [23]){0,2})\\z", G_REGEX_RAW, 0, NULL);
    gboolean fit = TRUE;

    while (fit && !reader->bad && reader->left > 0) {
        guint32 kind = cordon_take_u32(reader);
        const char *path = cordon_take_string(reader, PATH_MAX);

        if (!cordon_change_path_check(path, NULL))
            return FALSE;
        if (kind == STAGED)
            g_ptr_array_add(landing->staged, g_strdup(path));
        else if (kind == ENTRY)
            fit = take_entry(reader, form, path, landing);
        else
            fit = kind == REROUTED && take_rerouted(reader, output, path, landing->rerouted);
    }
    return fit && cordon_reader_done(reader);
}

CordonLanding *cordon_landing_read(GBytes *output, GError **error)
{
    CordonReader reader = { g_bytes_get_data(output, NULL), g_bytes_get_size(output) };
    guint32 result = cordon_take_u32(&reader);
    g_autoptr(CordonLanding) landing = g_new(CordonLanding, 1);

    *landing = (CordonLanding){
        .result = MIN(result, CORDON_LANDING_RESULTS),
        .commit = g_strdup(cordon_take_string(&reader, TEXT_MAX)),
        .entries = cordon_index_listing_new(),
        .staged = g_ptr_array_new_with_free_func(g_free),
        .rerouted = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rerouted_free),
    };
    if (result < CORDON_LANDING_RESULTS && cordon_is_object_id(landing->commit) &&
        take_records(&reader, output, landing))
        return g_steal_pointer(&landing);
    cordon_intake_misbehaved(error);
    return NULL;
}
