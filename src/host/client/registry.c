#include "client/registry.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/text.h"
#include "client/default-image.h"
#include "image/feature.h"
#include "image/library.h"
#include "image/stage.h"
#include "image/transfer.h"

#include <string.h>

/* Returns: the registry that @reference names, with any port; "" if it names none. */
static char *registry_of(const char *reference)
{
    return g_strndup(reference, strchr(reference, '/') != NULL ? strcspn(reference, "/") : 0);
}

/* Returns: the request for the manifest of @name, which is a reference without its registry. */
static char *manifest_of(const char *name)
{
    gsize length = strcspn(name, ":@");
    const char *digest = strchr(name, '@');
    const char *version = digest != NULL ? digest + 1 : name[length] ? name + length + 1 : "latest";

    return g_strdup_printf("/v2/%.*s/manifests/%s", (int)length, name, version);
}

static gboolean check_denials(const CordonPolicy *policy, const char *registry, const char *name,
                              GError **error)
{
    g_autoptr(CordonRule) place = cordon_rule_parse(registry, NULL);
    g_autofree char *manifest = manifest_of(name);
    guint16 port = place != NULL && place->port != 0 ? place->port : 443;

    /* No rule can name an address or localhost. */
    return place == NULL ||
           !(cordon_policy_denies(policy, place->host, port, "GET", "/v2/") ||
             cordon_policy_denies(policy, place->host, port, "GET", manifest)) ||
           cordon_fail(error, "%s is denied, so %s is not fetched", place->host, name);
}

/* Reads @reference as skopeo does: unless its first part looks like a host, it is Docker Hub's. */
static gboolean may_fetch(const CordonPolicy *policy, const char *reference, GError **error)
{
    static const char *const hub[] = { "docker.io", "index.docker.io", "registry-1.docker.io",
                                       NULL };
    g_autofree char *registry = registry_of(reference);
    gboolean named = strpbrk(registry, ".:") != NULL || g_str_equal(registry, "localhost");
    const char *name = reference + (named ? strlen(registry) + 1 : 0);

    if (policy->untrusted)
        return cordon_fail(error,
                           "with --untrusted this host fetches nothing on a project's word; if you "
                           "want it, run: cordon image pull %s",
                           reference);
    if (named && !g_strv_contains(hub, registry))
        return check_denials(policy, registry, name, error);

    g_autofree char *full = g_strconcat(strchr(name, '/') != NULL ? "" : "library/", name, NULL);
    for (const char *const *host = hub; *host != NULL; host++) {
        if (!check_denials(policy, *host, full, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean pull(const CordonPolicy *policy, const char *reference, GError **error)
{
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, reference, -1);
    cordon_autofd int claim = cordon_stage_claim(key, reference, error);
    g_autoptr(json_t) meanwhile =
        cordon_image_catalog_load(reference, cordon_policy_arch(policy), NULL);

    if (claim < 0 || meanwhile != NULL)
        return claim >= 0;
    if (!may_fetch(policy, reference, error))
        return FALSE;
    cordon_tell("pulling %s; later runs will reuse it", reference);

    g_autofree char *name = cordon_image_pull(reference, NULL, cordon_policy_arch(policy), error);
    return name != NULL;
}

CordonImage *cordon_registry_image(const CordonPolicy *policy, const char *reference,
                                   GError **error)
{
    g_autofree char *shown = cordon_text_escape(reference);
    g_autofree char *latest = g_strconcat(reference, ":latest", NULL);
    CordonArch arch = cordon_policy_arch(policy);

    if (!cordon_image_catalog_check_name(shown, error))
        return NULL;
    /* A pull drops docker://, and would store the image over another than the one looked for. */
    if (strstr(reference, "://") != NULL) {
        cordon_fail(error, "%s names a transport; write the image as REGISTRY/NAME:TAG", shown);
        return NULL;
    }
    if (g_str_equal(reference, CORDON_IMAGE_DEFAULT) || cordon_image_exists(reference, arch))
        return cordon_image_open(policy, reference, error);
    if (cordon_image_exists(latest, arch))
        return cordon_image_open(policy, latest, error);
    return pull(policy, reference, error) ? cordon_image_open(policy, reference, error) : NULL;
}

static gboolean describe(const CordonPolicy *policy, CordonFeature *feature, GError **error)
{
    g_autofree char *shown = cordon_text_escape(feature->id);

    if (!cordon_image_catalog_check_name(shown, error))
        return FALSE;
    if ((feature->archive = cordon_feature_find(feature->id)) == NULL) {
        if (!may_fetch(policy, feature->id, error))
            return FALSE;
        cordon_tell("fetching the feature %s", feature->id);
        if (!cordon_feature_fetch(feature->id, error))
            return FALSE;
        feature->archive = cordon_feature_find(feature->id);
    }

    g_autoptr(GBytes) about = cordon_feature_read_about(feature->id, error);
    return about != NULL && cordon_feature_describe(feature, about, error);
}

/* Or a registry could point this host's requests and logins at a server that the user never saw. */
static gboolean check_needs(const GPtrArray *features, guint known, GError **error)
{
    for (guint i = known; i < features->len; i++) {
        const char *id = ((CordonFeature *)features->pdata[i])->id;
        g_autofree char *registry = registry_of(id), *prefix = g_strconcat(registry, "/", NULL);
        g_autofree char *shown = cordon_text_escape(id);
        gboolean named = FALSE;

        for (guint j = 0; j < known; j++)
            named |= g_str_has_prefix(((CordonFeature *)features->pdata[j])->id, prefix);
        if (!named)
            return cordon_fail(error,
                               "it depends on %s, of a registry that devcontainer.json does not "
                               "name; list that feature there too",
                               shown);
    }
    return TRUE;
}

gboolean cordon_registry_features(const CordonPolicy *policy, GPtrArray *features, GError **error)
{
    for (guint i = 0; i < features->len; i++) {
        CordonFeature *feature = features->pdata[i];
        g_autofree char *shown = cordon_text_escape(feature->id);
        guint known = features->len;

        if (feature->about == NULL && (!describe(policy, feature, error) ||
                                       !cordon_features_add_needs(features, feature, error) ||
                                       !check_needs(features, known, error))) {
            g_prefix_error(error, "the feature %s: ", shown);
            return FALSE;
        }
    }
    return TRUE;
}
