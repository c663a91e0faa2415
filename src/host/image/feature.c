/* The archive is opaque here: cordon-unpack takes one file from it, and a guest the rest. */
#include "image/feature.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "image/adopt.h"
#include "image/library.h"
#include "image/transfer.h"

#define LAYER_TYPE "application/vnd.devcontainers.layer.v1+tar"

enum {
    JSON_MAX = 1024 * 1024
};

static char *path_of(const char *reference, const char *name)
{
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, reference, -1);

    return cordon_dir_path(CORDON_DIR_DATA, "features", key, name, NULL);
}

char *cordon_feature_find(const char *reference)
{
    g_autofree char *path = path_of(reference, "archive");

    return access(path, R_OK) == 0 ? g_steal_pointer(&path) : NULL;
}

static GBytes *read_small(const char *path, GError **error)
{
    cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    GBytes *bytes = fd < 0 ? NULL : cordon_read_all(fd, JSON_MAX);

    if (bytes == NULL)
        cordon_fail_errno(error, "cannot read %s", path);
    return bytes;
}

GBytes *cordon_feature_read_about(const char *reference, GError **error)
{
    g_autofree char *path = path_of(reference, CORDON_UNPACK_FEATURE);

    return read_small(path, error);
}

/* Returns: the path of the archive among what skopeo has written, and checked against its digest.
 */
static char *find_archive(const CordonStage *stage, GError **error)
{
    g_autofree char *path = g_build_filename(stage->folder, "pulled", "manifest.json", NULL);
    g_autoptr(GBytes) text = read_small(path, error);

    if (text == NULL)
        return NULL;

    g_autoptr(json_t) manifest = json_loads(g_bytes_get_data(text, NULL), 0, NULL);
    const json_t *layer = json_array_get(json_object_get(manifest, "layers"), 0);
    const char *digest = cordon_json_string(layer, "digest");

    if (g_strcmp0(cordon_json_string(layer, "mediaType"), LAYER_TYPE) == 0 && digest != NULL &&
        g_regex_match_simple("\\Asha256:[0-9a-f]{64}\\z", digest, 0, 0))
        return g_build_filename(stage->folder, "pulled", digest + strlen("sha256:"), NULL);
    cordon_fail(error, "it is not a dev container feature");
    return NULL;
}

/* The archive goes last, for it says that the feature is there. */
static gboolean keep(const CordonStage *stage, const char *archive, const char *reference,
                     GError **error)
{
    g_autofree char *about = g_build_filename(stage->folder, CORDON_UNPACK_FEATURE, NULL);
    g_autofree char *folder = path_of(reference, NULL);
    g_autofree char *kept_about = path_of(reference, CORDON_UNPACK_FEATURE);
    g_autofree char *kept_archive = path_of(reference, "archive");

    if (!cordon_sync_path(about) || !cordon_sync_path(archive))
        return cordon_fail_errno(error, "cannot store it");
    return cordon_make_dir(folder, error) && cordon_move(about, kept_about, error) &&
           cordon_move(archive, kept_archive, error);
}

gboolean cordon_feature_fetch(const char *reference, GError **error)
{
    g_autoptr(CordonStage) stage =
        cordon_image_catalog_check_name(reference, error) ? cordon_stage_new(error) : NULL;
    g_autofree char *archive =
        stage != NULL && cordon_image_download(reference, CORDON_ARCH_HOST, "dir:pulled",
                                               stage->folder, error)
            ? find_archive(stage, error)
            : NULL;

    if (archive == NULL)
        return FALSE;

    cordon_autofd int input = open(archive, O_RDONLY | O_CLOEXEC);
    if (input < 0)
        return cordon_fail_errno(error, "cannot read its archive");

    g_autoptr(CordonUnpackReport) report =
        cordon_image_unpack(stage, "feature", CORDON_ARCH_HOST, input, error);
    return report != NULL && keep(stage, archive, reference, error);
}

gboolean cordon_feature_forget_all(GError **error)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_DATA, "features", NULL);

    return cordon_remove_tree(folder, error);
}
