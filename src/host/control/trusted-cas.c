#include "control/trusted-cas.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"

#include <fcntl.h>
#include <fnmatch.h>

#define CA_FILE_MAX ((gsize)16 * 1024 * 1024)

static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
};

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);

    return value && value[0] && g_utf8_validate(value, -1, NULL) ? value : NULL;
}

static json_t *absolute_path_in(const char *name)
{
    const char *path = variable(name);
    g_autofree char *absolute = path ? g_canonicalize_filename(path, NULL) : NULL;

    return json_string(absolute);
}

json_t *cordon_trusted_cas_settings(void)
{
    static const char *const extras[] = { "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
                                          "NODE_EXTRA_CA_CERTS" };
    json_t *extra = json_array();

    for (gsize i = 0; i < G_N_ELEMENTS(extras); i++)
        json_array_append_new(extra, absolute_path_in(extras[i]));
    return json_pack("{so* ss* so}", "file", absolute_path_in("SSL_CERT_FILE"), "folders",
                     variable("SSL_CERT_DIR"), "extra", extra);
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
