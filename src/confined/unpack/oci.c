/*
 * OCI layouts and `docker save` archives. Either names a configuration and a list of layers.
 * The configuration holds a digest of each uncompressed layer, so those are checked in both;
 * in an OCI layout every blob is checked against the digest that names it, too.
 */
#include "unpack/unpack.h"

#include "base/error.h"
#include "base/json.h"

enum {
    INDEX_DEPTH_MAX = 4
};

typedef struct {
    GHashTable *bundle;
    CordonArch arch;
    json_t *config;
    GPtrArray *layers; /* CordonSlice, the bundle's */
    char *name;        /* what the image calls itself, or NULL */
} Source;

static void source_clear(Source *source)
{
    json_decref(source->config);
    g_ptr_array_unref(source->layers);
    g_free(source->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text != NULL ? text : "";
}

static gboolean check_platform(const json_t *platform, CordonArch wanted, GError **error)
{
    const char *os = text_of(platform, "os"), *architecture = text_of(platform, "architecture");
    CordonArch found;
    gboolean runs = g_str_equal(os, "linux") && cordon_arch_parse(architecture, &found, NULL);

    return (runs && found == wanted) ||
           cordon_fail(error,
                       "wrong architecture: the image is for %.20s/%.20s; get one for linux/%s%s%s",
                       os, architecture, cordon_arch_name(wanted), runs ? ", or add --arch " : "",
                       runs ? architecture : "");
}

static json_t *load_file(GHashTable *bundle, const char *name, GError **error)
{
    const CordonSlice *file = cordon_bundle_find(bundle, name, error);

    return file != NULL ? cordon_slice_parse_json(file, error) : NULL;
}

static const CordonSlice *find_blob(GHashTable *bundle, const json_t *descriptor, GError **error)
{
    const char *digest = text_of(descriptor, "digest");
    g_autofree char *name = g_strdelimit(g_strconcat("blobs/", digest, NULL), ":", '/');
    const CordonSlice *blob = cordon_bundle_find(bundle, name, error);

    return blob != NULL && cordon_slice_verify(blob, digest, error) ? blob : NULL;
}

static json_t *load_blob(GHashTable *bundle, const json_t *descriptor, GError **error)
{
    const CordonSlice *blob = find_blob(bundle, descriptor, error);

    return blob != NULL ? cordon_slice_parse_json(blob, error) : NULL;
}

/* Returns: (transfer none): the descriptor for our platform. The outermost index may not be
 * ambiguous: there several entries are several images, of which we would drop all but one. */
static const json_t *choose(const json_t *index, CordonArch arch, gboolean outermost,
                            GError **error)
{
    const json_t *manifests = json_object_get(index, "manifests"), *chosen = NULL;

    for (gsize i = 0; i < json_array_size(manifests); i++) {
        const json_t *descriptor = json_array_get(manifests, i);
        const json_t *platform = json_object_get(descriptor, "platform");

        if (platform != NULL && !check_platform(platform, arch, NULL))
            continue;
        if (chosen == NULL) {
            chosen = descriptor;
        } else if (outermost &&
                   !g_str_equal(text_of(chosen, "digest"), text_of(descriptor, "digest"))) {
            cordon_fail(error, "it holds several images; save just one");
            return NULL;
        }
    }
    if (chosen == NULL && json_array_size(manifests) == 0)
        cordon_fail(error, "its index lists no image");
    else if (chosen == NULL)
        check_platform(json_object_get(json_array_get(manifests, 0), "platform"), arch, error);
    return chosen;
}

static json_t *find_manifest(Source *source, GError **error)
{
    g_autoptr(json_t) node = load_file(source->bundle, "index.json", error);

    for (int depth = 0; node != NULL && depth < INDEX_DEPTH_MAX; depth++) {
        const json_t *descriptor = choose(node, source->arch, depth == 0, error);
        if (descriptor == NULL)
            return NULL;

        const json_t *notes = json_object_get(descriptor, "annotations");
        if (source->name == NULL && *text_of(notes, "io.containerd.image.name") != '\0')
            source->name = g_strdup(text_of(notes, "io.containerd.image.name"));

        json_t *next = load_blob(source->bundle, descriptor, error);
        json_decref(node);
        node = next;
        if (node == NULL || json_object_get(node, "manifests") == NULL)
            return g_steal_pointer(&node);
    }
    if (node != NULL)
        cordon_fail(error, "its indexes are nested too deeply");
    return NULL;
}

static gboolean read_oci(Source *source, GError **error)
{
    g_autoptr(json_t) manifest = find_manifest(source, error);
    if (manifest == NULL)
        return FALSE;

    const json_t *layers = json_object_get(manifest, "layers");
    for (gsize i = 0; i < json_array_size(layers); i++) {
        const CordonSlice *layer = find_blob(source->bundle, json_array_get(layers, i), error);
        if (layer == NULL)
            return FALSE;
        g_ptr_array_add(source->layers, (gpointer)layer);
    }
    source->config = load_blob(source->bundle, json_object_get(manifest, "config"), error);
    return source->config != NULL;
}

/* Docker names the configuration after its digest: HEX.json, or sha256:HEX. */
static json_t *load_docker_config(GHashTable *bundle, const char *name, GError **error)
{
    g_autoptr(GRegex) pattern = g_regex_new("[0-9a-f]{64}", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    const CordonSlice *file = cordon_bundle_find(bundle, name, error);

    if (file != NULL && g_regex_match(pattern, name, 0, &match)) {
        g_autofree char *digest = g_match_info_expand_references(match, "sha256:\\0", NULL);
        if (!cordon_slice_verify(file, digest, error))
            return NULL;
    }
    return file != NULL ? cordon_slice_parse_json(file, error) : NULL;
}

static gboolean read_docker(Source *source, GError **error)
{
    g_autoptr(json_t) list = load_file(source->bundle, "manifest.json", error);
    if (list == NULL)
        return FALSE;
    if (json_array_size(list) != 1)
        return cordon_fail(error, "it holds several images, or none; save just one");

    const json_t *manifest = json_array_get(list, 0), *layers = json_object_get(manifest, "Layers");
    for (gsize i = 0; i < json_array_size(layers); i++) {
        const char *name = json_string_value(json_array_get(layers, i));
        const CordonSlice *layer = cordon_bundle_find(source->bundle, name ? name : "", error);
        if (layer == NULL)
            return FALSE;
        g_ptr_array_add(source->layers, (gpointer)layer);
    }
    source->name =
        g_strdup(json_string_value(json_array_get(json_object_get(manifest, "RepoTags"), 0)));
    source->config = load_docker_config(source->bundle, text_of(manifest, "Config"), error);
    return source->config != NULL;
}

static gboolean flatten(const Source *source, const CordonSlice *spool, CordonErofs *disk,
                        GError **error)
{
    const json_t *digests = json_object_get(json_object_get(source->config, "rootfs"), "diff_ids");

    if (source->layers->len == 0 || json_array_size(digests) != source->layers->len)
        return cordon_fail(error, "it has no layers, or not those that its configuration lists");
    for (guint i = 0; i < source->layers->len; i++) {
        const char *digest = json_string_value(json_array_get(digests, i));
        CordonSlice reused = *spool, layer;

        if (!cordon_spool_decompress(&reused, source->layers->pdata[i], &layer, error) ||
            !cordon_slice_verify(&layer, digest != NULL ? digest : "", error) ||
            !cordon_flatten_layer(disk, &layer, error)) {
            g_prefix_error(error, "layer %u: ", i + 1);
            return FALSE;
        }
    }
    return cordon_erofs_finish(disk, error);
}

static gboolean read_source(Source *source, GError **error)
{
    if (g_hash_table_contains(source->bundle, "index.json"))
        return read_oci(source, error);
    if (g_hash_table_contains(source->bundle, "manifest.json"))
        return read_docker(source, error);
    return cordon_fail(error, "it is truncated, or not an OCI layout, a `docker save` archive or "
                              "a `cordon image export` file");
}

/* A dev container image has a label with one entry, or with a list of which the last wins. */
static const char *last_in(const json_t *metadata, const char *key)
{
    const char *text = cordon_json_string(metadata, key);

    for (gsize i = json_array_size(metadata); text == NULL && i-- > 0;)
        text = cordon_json_string(json_array_get(metadata, i), key);
    return text;
}

static json_t *describe(const json_t *config)
{
    g_autoptr(json_t) metadata =
        json_loads(text_of(json_object_get(config, "Labels"), "devcontainer.metadata"), 0, NULL);
    const char *remote = last_in(metadata, "remoteUser");

    return json_pack("{s:s, s:s, s:s*}", "user", text_of(config, "User"), "folder",
                     text_of(config, "WorkingDir"), "remote_user",
                     remote != NULL ? remote : last_in(metadata, "containerUser"));
}

json_t *cordon_oci_unpack(GHashTable *bundle, const CordonSlice *spool, int disk_fd,
                          CordonArch arch, GError **error)
{
    g_auto(Source) source = { .bundle = bundle, .arch = arch, .layers = g_ptr_array_new() };
    g_autoptr(CordonErofs) disk = cordon_erofs_new(disk_fd);

    if (!read_source(&source, error) || !check_platform(source.config, arch, error) ||
        !flatten(&source, spool, disk, error))
        return NULL;

    const json_t *config = json_object_get(source.config, "config");
    return json_pack("{s:s*, s:O*, s:o}", "name", source.name, "env",
                     json_object_get(config, "Env"), "config", describe(config));
}
