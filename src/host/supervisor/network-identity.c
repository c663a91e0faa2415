#include "supervisor/network-identity.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "supervisor/network.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/random.h>

#define VERSION 1
#define CA_FILE_MAX ((gsize)16 * 1024 * 1024)

static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
};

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

static gboolean add_file(GString *pem, const char *path, GError **error)
{
    cordon_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autoptr(GBytes) bytes = fd < 0 ? NULL : cordon_read_all(fd, CA_FILE_MAX);

    if (!bytes)
        return cordon_fail_errno(error, "cannot read the CA file %s", path);

    const char *text = g_bytes_get_data(bytes, NULL);
    if (!text || !strstr(text, "CERTIFICATE-----"))
        return cordon_fail(error, "%s holds no certificate in PEM form", path);
    /* The variables often all name one bundle, and parsing it is slow. */
    if (!memmem(pem->str, pem->len, text, strlen(text)))
        g_string_append(g_string_append(pem, text), "\n");
    return TRUE;
}

/* OpenSSL's folders name each trusted certificate HASH.N. */
static void add_folder(GString *pem, const char *folder)
{
    g_autoptr(GDir) dir = g_path_is_absolute(folder) ? g_dir_open(folder, 0, NULL) : NULL;

    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (fnmatch("????????.?", name, 0) == 0)
            add_file(pem, path, NULL);
    }
}

int cordon_trusted_cas_open(const json_t *settings, const GPtrArray *paths, GError **error)
{
    g_autoptr(GString) pem = g_string_new(NULL);
    const char *file = cordon_json_string(settings, "file");
    const char *folders = cordon_json_string(settings, "folders");
    g_auto(GStrv) folder_list = g_strsplit(folders ? folders : "", ":", -1);
    const json_t *extra;
    gsize i;

    /* A stale variable only leaves less trusted, so it need not stop a run. */
    if (file)
        add_file(pem, file, NULL);
    for (i = 0; !file && pem->len == 0 && i < G_N_ELEMENTS(system_bundles); i++)
        add_file(pem, system_bundles[i], NULL);
    for (char **folder = folder_list; *folder; folder++)
        add_folder(pem, *folder);
    json_array_foreach (json_object_get(settings, "extra"), i, extra)
        add_file(pem, json_string_value(extra), NULL);
    for (i = 0; i < paths->len; i++) {
        if (!add_file(pem, paths->pdata[i], error))
            return -1;
    }

    int fd = cordon_memory_file(pem->str, pem->len);
    if (fd < 0)
        cordon_fail_errno(error, "cannot gather the trusted CAs");
    return fd;
}
