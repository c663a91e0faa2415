#include "supervisor/network-identity.h"

#include "base/error.h"
#include "base/json.h"
#include "supervisor/network.h"

#include <sys/random.h>

#define VERSION 1

static gboolean add_placeholder(json_t *placeholders, const char *name, GError **error)
{
    guint64 random[2];

    if (getentropy(random, sizeof random) < 0)
        return cordon_fail_errno(error, "cannot make a placeholder for %s", name);
    json_object_set_new(placeholders, name,
                        json_sprintf("cordon-placeholder-%016" G_GINT64_MODIFIER
                                     "x%016" G_GINT64_MODIFIER "x",
                                     random[0], random[1]));
    return TRUE;
}

json_t *cordon_identity_load(const char *folder, json_t *authority, json_t *values, GError **error)
{
    g_autofree char *path = g_build_filename(folder, CORDON_NETWORK_FILE, NULL);
    gboolean changed = !g_file_test(path, G_FILE_TEST_EXISTS);
    g_autoptr(json_t) identity =
        changed
            ? json_pack("{sO* sO* s{}}", "certificate", json_object_get(authority, "certificate"),
                        "key", json_object_get(authority, "key"), "placeholders")
            : cordon_json_load(path, VERSION, error);
    json_t *placeholders = json_object_get(identity, "placeholders"), *value;
    const char *name;

    if (!identity)
        return NULL;
    if (!cordon_json_string(identity, "certificate") || !cordon_json_string(identity, "key") ||
        !json_is_object(placeholders)) {
        cordon_fail(error, "%s is damaged; remove the workspace and create it again", path);
        return NULL;
    }
    json_object_foreach (values, name, value) {
        if (cordon_json_string(placeholders, name))
            continue;
        if (!add_placeholder(placeholders, name, error))
            return NULL;
        changed = TRUE;
    }
    if (changed && !cordon_json_save(path, identity, VERSION, error))
        return NULL;
    return g_steal_pointer(&identity);
}
