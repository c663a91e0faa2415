#include "gateway/identity.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "os/os.h"

#define VERSION 1
#define STORED_MAX ((gsize)1024 * 1024)

static json_t *describe(const CordonAuthority *authority)
{
    g_autofree char *certificate = cordon_authority_certificate(authority);
    g_autofree char *key = cordon_authority_key(authority);

    return json_pack("{ss ss s{} si}", "certificate", certificate, "key", key, "placeholders",
                     "version", VERSION);
}

static json_t *read_stored(const CordonIdentityFiles *files, GError **error)
{
    g_autoptr(GBytes) text = cordon_read_all(files->stored, STORED_MAX);

    if (!text) {
        cordon_fail_errno(error, "cannot read %s", files->path);
        return NULL;
    }
    g_autoptr(json_t) identity =
        json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL);
    const json_t *placeholders = json_object_get(identity, "placeholders");
    gint64 version = cordon_json_int(identity, "version");

    if (version < 1)
        cordon_fail(error, "%s is damaged; restore or remove it", files->path);
    else if (version > VERSION)
        cordon_fail(error, "%s was written by a newer cordon; upgrade to open it", files->path);
    else if (!cordon_json_string(identity, "certificate") || !cordon_json_string(identity, "key") ||
             !json_is_object(placeholders))
        cordon_fail(error, "%s is damaged; remove the workspace and create it again", files->path);
    else
        return g_steal_pointer(&identity);
    return NULL;
}

static gboolean adopt(CordonAuthority **authority, const json_t *identity, GError **error)
{
    cordon_authority_free(*authority);
    *authority = cordon_authority_load(cordon_json_string(identity, "certificate"),
                                       cordon_json_string(identity, "key"), error);
    return *authority != NULL;
}

/* Copilot CLI ignores a token that does not begin as GitHub's do. That much is no secret. */
static const char *kind_of(const char *value)
{
    static const char *const kinds[] = { "github_pat_", "gho_", "ghp_", "ghs_", "ghu_" };

    for (gsize i = 0; value && i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_has_prefix(value, kinds[i]))
            return kinds[i];
    }
    return "";
}

static gboolean add_placeholder(json_t *placeholders, const char *name, const char *value,
                                GError **error)
{
    guint64 random[2];

    if (cordon_os_random(random, sizeof random) < 0)
        return cordon_fail_errno(error, "cannot make a placeholder for %s", name);
    json_object_set_new(placeholders, name,
                        json_sprintf("%scordon-placeholder-%016" G_GINT64_MODIFIER
                                     "x%016" G_GINT64_MODIFIER "x",
                                     kind_of(value), random[0], random[1]));
    return TRUE;
}

static gboolean write_draft(const CordonIdentityFiles *files, const json_t *identity,
                            GError **error)
{
    g_autofree char *text = json_dumps(identity, JSON_COMPACT);

    return cordon_write_all(files->draft, text, strlen(text)) ||
           cordon_fail_errno(error, "cannot write %s", files->path);
}

json_t *cordon_identity_load(const CordonIdentityFiles *files, CordonAuthority **authority,
                             json_t *values, GError **error)
{
    gboolean drafted = files->stored < 0;
    g_autoptr(json_t) identity = drafted ? describe(*authority) : read_stored(files, error);
    g_autoptr(json_t) wanted = json_object();
    json_t *placeholders = json_object_get(identity, "placeholders"), *value;
    const char *name;

    if (!identity || (!drafted && !adopt(authority, identity, error)))
        return NULL;
    json_object_foreach (values, name, value) {
        if (!cordon_json_string(placeholders, name)) {
            if (!add_placeholder(placeholders, name, json_string_value(value), error))
                return NULL;
            drafted = TRUE;
        }
        json_object_set(wanted, name, json_object_get(placeholders, name));
    }
    if (drafted && !write_draft(files, identity, error))
        return NULL;
    return json_pack("{sO sO sb}", "certificate", json_object_get(identity, "certificate"),
                     "placeholders", wanted, "drafted", drafted);
}
