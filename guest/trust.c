/* Making the guest's programs trust the workspace's CA. */
#include "init.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JAVA_STORE RUNTIME "/ca.jks"
#define CONTAINER_SETTINGS "/etc/containers/containers.conf.d"
#define CONTAINER_BUNDLE RUNTIME "/bundle.pem"
#define LOCAL_CERTIFICATES "/usr/local/share/ca-certificates"

static const char *const bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
};

static const char *const bundle_variables[] = {
    "SSL_CERT_FILE",  "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",  "PIP_CERT",
};

static const char *bundle;
static char *authority;
static bool has_java_store;

/* Podman reads this if it is ever installed, and hands the bundle to every container. */
static void configure_containers(void)
{
    autofree char *settings = format("[containers]\n"
                                     "volumes = [\"%s:" CONTAINER_BUNDLE ":ro\"]\n"
                                     "env = [\"NODE_EXTRA_CA_CERTS=" CONTAINER_BUNDLE "\"",
                                     bundle);

    make_folders(CONTAINER_SETTINGS, 0);
    write_text(CONTAINER_SETTINGS "/cordon.conf", O_TRUNC, settings);
    for (size_t i = 0; i < LENGTH(bundle_variables); i++) {
        autofree char *variable = format(", \"%s=" CONTAINER_BUNDLE "\"", bundle_variables[i]);

        write_text(CONTAINER_SETTINGS "/cordon.conf", O_APPEND, variable);
    }
    write_text(CONTAINER_SETTINGS "/cordon.conf", O_APPEND, "]\n");
}

void trust_prepare(void)
{
    bundle = bundles[0];
    for (size_t i = LENGTH(bundles); i-- > 0;) {
        if (access(bundles[i], F_OK) == 0)
            bundle = bundles[i];
    }
    make_folders("/etc/ssl/certs", 0);
    /* This copies the bundle up to the scratch disk once, in the template. */
    write_text(bundle, O_APPEND, "");
    configure_containers();

    /* So that the CA is still there after update-ca-certificates has made a new bundle. */
    make_folders(LOCAL_CERTIFICATES, 0);
    unlink(LOCAL_CERTIFICATES "/cordon.crt");
    if (symlink(CA_FILE, LOCAL_CERTIFICATES "/cordon.crt") < 0)
        die("cannot write to " LOCAL_CERTIFICATES);
}

static void decode_pem(const char *pem, CordonBuffer *der)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, n_bits = 0;

    for (const char *next = strchrnul(pem, '\n'); *next != '\0' && *next != '-'; next++) {
        const char *digit = strchr(digits, *next);

        if (digit == NULL)
            continue;
        bits = bits << 6 | (unsigned)(digit - digits);
        n_bits += 6;
        if (n_bits >= 8) {
            n_bits -= 8;
            cordon_buffer_append(der, &(uint8_t){ (uint8_t)(bits >> n_bits) }, 1);
        }
    }
}

/* A JKS file with one trusted certificate. Java checks the final digest only with a password. */
static bool write_java_store(const char *pem)
{
    static const char head[] = "\xfe\xed\xfe\xed" /* magic */
                               "\0\0\0\2"         /* version */
                               "\0\0\0\1"         /* entries */
                               "\0\0\0\2"         /* a trusted certificate */
                               "\0\6cordon"       /* alias */
                               "\0\0\0\0\0\0\0\0" /* date */
                               "\0\5X.509";
    static const uint8_t digest[20];
    cordon_autobuffer CordonBuffer der = { 0 }, store = { 0 };

    decode_pem(pem, &der);
    cordon_buffer_append(&store, head, sizeof head - 1);
    cordon_put_u32(&store, __builtin_bswap32((uint32_t)der.length));
    cordon_buffer_append(&store, der.data, der.length);
    cordon_buffer_append(&store, digest, sizeof digest);
    return write_file(JAVA_STORE, O_TRUNC, 0644, store.data, store.length);
}

void trust_install(const char *ca, bool java)
{
    if (ca[0] == '\0')
        return;
    authority = format("%s", ca);
    if (!write_text(CA_FILE, O_TRUNC, ca))
        die("cannot write " CA_FILE);
    /* This fails on a full scratch disk, whose work must be recoverable all the same. */
    write_text(bundle, O_APPEND, ca);
    has_java_store = java && write_java_store(ca);
}

void trust_remove(void)
{
    if (authority == NULL)
        return;

    autofree char *text = read_text(bundle);
    size_t length = strlen(authority);

    for (char *found; (found = strstr(text, authority)) != NULL;)
        memmove(found, found + length, strlen(found + length) + 1);
    write_text(bundle, O_TRUNC, text);
}

void trust_set_variables(void)
{
    if (authority == NULL)
        return;
    for (size_t i = 0; i < LENGTH(bundle_variables); i++)
        setenv(bundle_variables[i], bundle, 1);
    setenv("NODE_EXTRA_CA_CERTS", CA_FILE, 1);
    setenv("DENO_CERT", CA_FILE, 1);
    if (has_java_store)
        setenv("JAVA_TOOL_OPTIONS", "-Djavax.net.ssl.trustStore=" JAVA_STORE, 1);
}
