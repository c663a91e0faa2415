/* Reads files out of a set's commits. Their sizes are asked first, since a guest chose them. */
#include "intake/commits-blobs.h"

#include "intake/commits.h"

#include "base/bytes.h"
#include "base/error.h"
#include "intake/candidate.h"

#include <string.h>

#define TOTAL_SIZE_MAX ((gsize)96 << 20)
#define COST_OF_A_HEADER 16

typedef struct {
    const char *id;
    GBytes **bytes;
} Want;

static GBytes *ask(const CordonRepository *repository, const char *option, const GArray *wants,
                   GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < wants->len; i++)
        g_string_append_printf(input, "%s\n", g_array_index(wants, Want, i).id);
    return cordon_repository_run(repository, CORDON_STRV("cat-file", option), input, error);
}

/* Returns: those of @wants that there is room for. A partial clone may lack some. */
static GArray *choose(const CordonRepository *repository, const GArray *wants, GError **error)
{
    g_autoptr(GBytes) output = ask(repository, "--batch-check=%(objectsize)", wants, error);
    if (output == NULL)
        return NULL;

    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(Want));
    const char *line = g_bytes_get_size(output) > 0 ? g_bytes_get_data(output, NULL) : "";
    gsize room = TOTAL_SIZE_MAX;
    for (guint i = 0; i < wants->len && *line != '\0'; i++) {
        char *end;
        guint64 size = g_ascii_strtoull(line, &end, 10);

        if (*end == '\n' && size <= CORDON_CANDIDATE_SIZE_MAX && size + COST_OF_A_HEADER <= room) {
            g_array_append_val(chosen, g_array_index(wants, Want, i));
            room -= size + COST_OF_A_HEADER;
        }
        line += strcspn(line, "\n");
        line += *line != '\0';
    }
    return chosen;
}

static gboolean read_blobs(const CordonRepository *repository, const GArray *wants, GError **error)
{
    g_autoptr(GBytes) output = ask(repository, "--batch=%(objectsize)", wants, error);
    gsize at = 0, total = 0;

    if (output == NULL)
        return FALSE;

    const char *data = g_bytes_get_data(output, &total);
    for (guint i = 0; i < wants->len; i++) {
        char *end = NULL;
        guint64 size = at < total ? g_ascii_strtoull(data + at, &end, 10) : 0;

        if (end == NULL || *end != '\n' || size >= total - (gsize)(end + 1 - data))
            return cordon_fail(error, "a file of the guest's commits is missing");
        at = (gsize)(end + 1 - data);
        *g_array_index(wants, Want, i).bytes =
            size > 0 ? g_bytes_new_from_bytes(output, at, size) : g_bytes_new_static("", 0);
        at += size + 1;
    }
    return TRUE;
}

static gboolean read_from(const CordonChanges *changes, const CordonCommits *commits,
                          const GPtrArray *candidates, GError **error)
{
    g_autoptr(GArray) wants = g_array_new(FALSE, FALSE, sizeof(Want));

    for (guint i = 0; i < candidates->len; i++) {
        CordonCandidate *candidate = candidates->pdata[i];

        for (int side = CORDON_OLD; candidate->commits == commits && side <= CORDON_NEW; side++) {
            if (cordon_candidate_needs_bytes(candidate, side))
                g_array_append_val(wants,
                                   ((Want){ candidate->blob[side], &candidate->bytes[side] }));
        }
    }
    if (wants->len == 0)
        return TRUE;

    g_autoptr(CordonRepository) repository = cordon_commits_open(changes, commits, error);
    g_autoptr(GArray) chosen = repository != NULL ? choose(repository, wants, error) : NULL;
    return chosen != NULL && read_blobs(repository, chosen, error);
}

gboolean cordon_commits_read_candidates(const CordonChanges *changes, const GPtrArray *candidates,
                                        GError **error)
{
    for (guint i = 0; i < changes->repositories->len; i++) {
        if (!read_from(changes, changes->repositories->pdata[i], candidates, error))
            return FALSE;
    }
    return TRUE;
}

char *cordon_blob_id(GBytes *bytes, GChecksumType hash)
{
    g_autoptr(GChecksum) sum = g_checksum_new(hash);
    g_autofree char *header = g_strdup_printf("blob %zu", g_bytes_get_size(bytes));

    g_checksum_update(sum, (const guchar *)header, (gssize)strlen(header) + 1);
    cordon_bytes_feed(sum, bytes);
    return g_strdup(g_checksum_get_string(sum));
}

gboolean cordon_blob_has_id(GBytes *bytes, const char *id)
{
    g_autofree char *own =
        cordon_blob_id(bytes, strlen(id) > 40 ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1);

    return g_str_equal(own, id);
}
