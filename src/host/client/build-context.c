/* Only what the Dockerfile names is sent, so that an edit to anything else rebuilds nothing. */
#include "client/build-context.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wildcard.h"
#include "client/transfer.h"
#include "project/secret-names.h"

#include <string.h>

/* Returns: (nullable): @path as seen from the context's folder, if it lies beneath. */
static const char *within(const CordonBuildContext *context, const char *path)
{
    gsize length = strlen(context->folder);

    return cordon_path_is_within(path, context->folder) && path[length] != '\0'
               ? path + length + (length > 0)
               : NULL;
}

static gboolean is_named(const CordonDockerfile *file, const char *path)
{
    for (guint i = 0; i < file->sources->len; i++) {
        const char *source = file->sources->pdata[i];

        if (*source == '\0' || cordon_path_is_within(path, source) ||
            cordon_wildcard_cover(source, path))
            return TRUE;
    }
    return FALSE;
}

/* In the guest, COPY follows a link that it names, to anywhere in the context. */
static gboolean names_a_link(const CordonBuildContext *context, const CordonDockerfile *file)
{
    const GPtrArray *entries = context->contents->project->entries;

    for (guint i = 0; i < entries->len; i++) {
        const CordonEntry *entry = entries->pdata[i];
        const char *path = S_ISLNK(entry->stamp.mode) ? within(context, entry->path) : NULL;

        for (guint j = 0; path != NULL && j < file->sources->len; j++) {
            if (cordon_path_is_within(file->sources->pdata[j], path) ||
                cordon_wildcard_match(file->sources->pdata[j], path))
                return TRUE;
        }
    }
    return FALSE;
}

static int by_path(gconstpointer a, gconstpointer b)
{
    return strcmp((*(CordonEntry *const *)a)->path, (*(CordonEntry *const *)b)->path);
}

static void choose_entries(CordonBuildContext *context, const CordonDockerfile *file)
{
    const GPtrArray *entries = context->contents->project->entries;
    gboolean all = names_a_link(context, file);

    for (guint i = 0; file->sources->len > 0 && i < entries->len; i++) {
        const CordonEntry *entry = entries->pdata[i];
        const char *path = entry->for_hooks ? NULL : within(context, entry->path);

        if (path != NULL && (all || is_named(file, path) || g_str_equal(path, ".dockerignore") ||
                             g_str_equal(path, ".containerignore")))
            g_ptr_array_add(context->entries, (gpointer)entry);
    }
    g_ptr_array_sort(context->entries, by_path);
}

CordonBuildContext *cordon_build_context_new(const CordonPolicy *policy,
                                             const CordonDockerfile *file, GError **error)
{
    g_autoptr(CordonBuildContext) context = g_new0(CordonBuildContext, 1);
    g_autofree char *path = cordon_build_path(policy->project, policy->build.dockerfile, error);

    context->entries = g_ptr_array_new();
    if (path == NULL ||
        (context->folder = cordon_build_path(policy->project, policy->build.context, error)) ==
            NULL ||
        (context->contents = cordon_contents_new(policy->project, policy, error)) == NULL)
        return NULL;
    if (!cordon_build_may_see(context->contents, path, path, policy->build.text)) {
        cordon_fail(error,
                    "it is hidden or withheld, and a guest has to read it; see `cordon plan`");
        return NULL;
    }
    /* Others should not wait for a build. Only with --from do its files lie under that lock. */
    if (context->contents->host == NULL)
        cordon_close(&context->contents->lock);
    choose_entries(context, file);
    return g_steal_pointer(&context);
}

void cordon_build_context_free(CordonBuildContext *context)
{
    g_clear_pointer(&context->contents, cordon_contents_free);
    g_free(context->folder);
    g_ptr_array_unref(context->entries);
    g_free(context);
}

static gboolean read_entry(const CordonBuildContext *context, const CordonEntry *entry,
                           GChecksum *sum, int stream, GError **error)
{
    g_auto(CordonContent) content = { 0 };
    g_autofree char *path = g_build_filename("context", within(context, entry->path), NULL);
    g_autofree char *shown = cordon_text_escape(entry->path);

    if (!cordon_worktree_read(entry->root, entry->path, &content, error))
        return FALSE;
    if (stream >= 0 && entry->scanner != NULL &&
        !cordon_inventory_admits(context->contents->project, entry->path, content.bytes))
        return cordon_fail(error, "%s gained a secret while it was read; run this again", shown);

    g_autofree char *digest = content.bytes != NULL ? cordon_bytes_sha256(content.bytes) : NULL;
    g_autofree char *line =
        g_strdup_printf("%o %s %s", content.mode, digest != NULL ? digest : "-", path);

    g_checksum_update(sum, (const guchar *)line, (gssize)strlen(line) + 1);
    return stream < 0 || cordon_put(stream, path, &content, error);
}

char *cordon_build_context_read(const CordonBuildContext *context, int stream, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    if (stream >= 0 &&
        !cordon_put(stream, "context", &(CordonContent){ .mode = S_IFDIR | 0755 }, error))
        return NULL;
    for (guint i = 0; i < context->entries->len; i++) {
        if (!read_entry(context, context->entries->pdata[i], sum, stream, error))
            return NULL;
    }
    return g_strdup(g_checksum_get_string(sum));
}

static gboolean is_spelled_out(const CordonDockerfile *file, const char *path)
{
    for (guint i = 0; i < file->sources->len; i++) {
        if (cordon_path_is_within(file->sources->pdata[i], path))
            return TRUE;
    }
    return FALSE;
}

void cordon_build_context_tell(const CordonBuildContext *context, const CordonDockerfile *file)
{
    const GPtrArray *left_out = context->contents->project->left_out;

    for (guint i = 0; i < left_out->len; i++) {
        const CordonLeftOut *out = left_out->pdata[i];
        const char *path = within(context, out->path);
        g_autofree char *shown = cordon_text_escape(out->path);

        if (path != NULL
                ? is_spelled_out(file, path)
                : file->sources->len > 0 && cordon_path_is_within(context->folder, out->path))
            cordon_tell("%s stays out of the build, as it does of a run (%s); see `cordon plan`",
                        shown, cordon_out_reason_name(out->reason));
    }
}

gboolean cordon_build_may_see(const CordonContents *contents, const char *top, const char *path,
                              GBytes *bytes)
{
    const CordonInventory *inventory = contents->project;

    for (guint i = 0; i < inventory->left_out->len; i++) {
        const CordonLeftOut *out = inventory->left_out->pdata[i];

        if (cordon_path_is_within(path, out->path) &&
            !(out->reason == CORDON_OUT_IGNORED && cordon_path_is_within(top, out->path)))
            return FALSE;
    }
    if (cordon_globs_cover(inventory->hide, path, bytes == NULL) ||
        !cordon_inventory_admits(inventory, path, bytes))
        return FALSE;
    if (!cordon_secret_names_match(inventory->credentials, path, bytes == NULL))
        return TRUE;

    g_autoptr(GHashTable) entries = cordon_inventory_by_path(inventory);
    return g_hash_table_contains(entries, path);
}
