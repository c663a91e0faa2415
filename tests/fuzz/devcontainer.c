/* Each input is tried as a Dockerfile, and as the file of a feature, which a registry sends. */
#include "policy/devcontainer-values.h"
#include "policy/dockerfile.h"
#include "policy/features.h"

#include <stdint.h>
#include <string.h>

static void try_dockerfile(GBytes *bytes)
{
    g_autoptr(GPtrArray) args = g_ptr_array_new();
    g_autoptr(CordonDockerfile) file = cordon_dockerfile_parse(
        bytes, &(CordonBuild){ .dockerfile = "f", .args = args }, CORDON_ARCH_AMD64, NULL);

    for (guint i = 0; file && i < file->stages->len; i++)
        g_assert_true(file->text->str[g_array_index(file->stages, gsize, i) - 1] == '\n');
}

static void try_feature(GBytes *bytes)
{
    g_autoptr(GPtrArray) features = cordon_features_new();

    cordon_features_add(features, "r.test/f", NULL, NULL);

    CordonFeature *feature = features->pdata[0];
    if (!cordon_feature_describe(feature, bytes, NULL) ||
        !cordon_features_add_needs(features, feature, NULL))
        return;
    for (guint i = 0; i < features->len; i++)
        g_assert_false(cordon_feature_is_local(((CordonFeature *)features->pdata[i])->id));

    g_auto(GStrv) env = cordon_feature_variables(feature);
    g_autoptr(json_t) filled = cordon_devcontainer_substitute(
        feature->about, &(CordonVariables){ .project = "/a b", .env = env });
    g_assert_true(cordon_devcontainer_check_values(filled, NULL));
    g_free(cordon_devcontainer_command(json_object_get(filled, CORDON_START_COMMAND)));
    cordon_features_sort(features, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);

    try_dockerfile(bytes);
    try_feature(bytes);
    return 0;
}
