/*
 * Making the guest's programs trust the workspace's CA. It goes into the stores that they read
 * unasked, so that it needs no variable. The variables are for programs with roots of their own.
 */
#include "init.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONTAINER_SETTINGS "/etc/containers/containers.conf.d"
#define CONTAINER_BUNDLE RUNTIME "/bundle.pem"
#define LOCAL_CERTIFICATES "/usr/local/share/ca-certificates"
#define CERTIFICATES "/etc/ssl/certs"
/* Fedora's counterparts of those two, which are used only if the image has the folders. */
#define PKI_ANCHOR "/etc/pki/ca-trust/source/anchors/cordon.pem"
#define PKI_CERTIFICATES "/etc/pki/tls/certs"
#define BROWSER_POLICY RUNTIME "/browser.json"
#define EXTENDED_BUNDLES RUNTIME "/bundles"

static const char *const bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
};

static const char *const bundle_variables[] = {
    "SSL_CERT_FILE",  "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",  "PIP_CERT",       "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
};

/* These add to a program's own roots. */
static const char *const extra_variables[] = { "NODE_EXTRA_CA_CERTS", "DENO_CERT" };

/* These need no value, but one that they have takes the place of the others. */
static const char *const overriding_variables[] = {
    "npm_config_cafile",  "NPM_CONFIG_CAFILE", "YARN_CAFILE",       "YARN_HTTPS_CA_FILE_PATH",
    "BUNDLE_SSL_CA_CERT", "NIX_SSL_CERT_FILE", "HTTPLIB2_CA_CERTS",
};

/* Chromium and its kin, for an image whose NSS has roots of its own. */
static const char *const browser_policies[] = {
    "/etc/chromium/policies/managed",
    "/etc/opt/chrome/policies/managed",
    "/etc/opt/chrome_for_testing/policies/managed",
};

static const char *bundle;
static char *authority;
static CordonBuffer certificate; /* the same, in DER */
static bool complete;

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

static void configure_browsers(void)
{
    for (size_t i = 0; i < LENGTH(browser_policies); i++) {
        autofree char *path = format("%s/cordon.json", browser_policies[i]);

        make_folders(browser_policies[i], 0);
        replace_link(path, BROWSER_POLICY);
    }
}

/* An empty one is ours, left in a layer that was built while the image had none. */
static const char *find_bundle(void)
{
    struct stat info;

    for (size_t i = 0; i < LENGTH(bundles); i++) {
        if (stat(bundles[i], &info) == 0 && info.st_size > 0)
            return bundles[i];
    }
    return bundles[0];
}

void trust_prepare(void)
{
    bundle = find_bundle();
    make_folders(CERTIFICATES, 0);
    /* This copies the bundle up to the scratch disk once, in the template. */
    write_text(bundle, O_APPEND, "");
    configure_containers();
    configure_browsers();
    java_clear_stores();
    python_prepare();
    if (mkdir(EXTENDED_BUNDLES, 0) < 0 || chmod(EXTENDED_BUNDLES, 0777) < 0)
        die("cannot make " EXTENDED_BUNDLES);

    /* As update-ca-certificates has it, so that a new bundle or a new Java gets the CA too. */
    make_folders(LOCAL_CERTIFICATES, 0);
    if (!replace_link(LOCAL_CERTIFICATES "/cordon.crt", CA_FILE) ||
        !replace_link(CERTIFICATES "/cordon.pem", LOCAL_CERTIFICATES "/cordon.crt"))
        die("cannot link the CA into " CERTIFICATES);
}

/* Returns the Base64 between the markers of @pem, on one line. */
static char *body_of(const char *pem)
{
    CordonBuffer body = { 0 };

    for (const char *next = strchrnul(pem, '\n'); *next != '\0' && *next != '-'; next++) {
        if (*next > ' ')
            cordon_buffer_append(&body, next, 1);
    }
    cordon_buffer_append(&body, "", 1);
    return (char *)body.data;
}

static void decode_base64(const char *text, CordonBuffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, n_bits = 0;

    for (const char *digit; *text != '\0' && (digit = strchr(digits, *text)) != NULL; text++) {
        bits = bits << 6 | (unsigned)(digit - digits);
        n_bits += 6;
        if (n_bits >= 8) {
            n_bits -= 8;
            cordon_buffer_append(bytes, &(uint8_t){ (uint8_t)(bits >> n_bits) }, 1);
        }
    }
}

void trust_install(const char *ca, bool java)
{
    if (ca[0] == '\0')
        return;

    autofree char *body = body_of(ca);
    autofree char *policy = format("{\"CACertificates\": [\"%s\"]}\n", body);

    authority = format("%s", ca);
    decode_base64(body, &certificate);
    if (!write_text(CA_FILE, O_TRUNC, ca) || !write_text(BROWSER_POLICY, O_TRUNC, policy))
        die("cannot write to " RUNTIME);
    /* This fails on a full scratch disk, whose work must be recoverable all the same. */
    write_text(bundle, O_APPEND, ca);
    replace_link(PKI_ANCHOR, CA_FILE);
    java_trust(&certificate, java);
}

/*
 * OpenSSL looks an issuer up in a folder under a hash of its name, in lower case. The CA's name is
 * one common name in UTF-8, with no spare blanks: 31 LL 30 LL, the identifier, 0c LL, the text.
 */
static char *hashed_name(const char *folder)
{
    static const uint8_t common_name[] = { 0x06, 0x03, 0x55, 0x04, 0x03, 0x0c };
    const size_t before = 4, head = before + sizeof common_name + 1;
    const uint8_t *found =
        memmem(certificate.data, certificate.length, common_name, sizeof common_name);
    uint8_t name[2 * UINT8_MAX], digest[SHA1_SIZE];

    if (found == NULL)
        return NULL;

    size_t size = head + found[sizeof common_name];
    memcpy(name, found - before, size);
    for (size_t i = head; i < size; i++)
        name[i] = (uint8_t)tolower(name[i]);
    sha1(name, size, digest);
    return format("%s/%02x%02x%02x%02x.0", folder, digest[3], digest[2], digest[1], digest[0]);
}

/* With no @target, removes the link. */
static void set_hashed_link(const char *folder, const char *target)
{
    autofree char *link = hashed_name(folder);

    if (link != NULL && target != NULL)
        replace_link(link, target);
    else if (link != NULL)
        unlink(link);
}

/*
 * The folder is still searched when SSL_CERT_FILE or the like has replaced the bundle. Fedora's
 * OpenSSL has no bundle to begin with.
 */
void trust_complete(void)
{
    if (authority == NULL || complete)
        return;
    complete = true;
    set_hashed_link(PKI_CERTIFICATES, CA_FILE);
    set_hashed_link(CERTIFICATES, "cordon.pem");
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
    set_hashed_link(PKI_CERTIFICATES, NULL);
    set_hashed_link(CERTIFICATES, NULL);
    unlink(PKI_ANCHOR);
    java_clear_stores();
}

/* Returns a file with the certificates at @path and the CA, or NULL. It is named by its content. */
static char *extend_bundle(const char *path)
{
    struct stat info;

    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode))
        return NULL;

    autofree char *given = read_text(path);
    if (strstr(given, authority) != NULL)
        return format("%s", path);

    autofree char *text = format("%s\n%s", given, authority);
    autofree char *draft = format(EXTENDED_BUNDLES "/%d", getpid());
    uint64_t digest[3];

    sha1((const uint8_t *)text, strlen(text), (uint8_t *)digest);
    char *extended = format(EXTENDED_BUNDLES "/%016lx.pem", digest[0]);
    if (write_text(draft, O_TRUNC, text) && rename(draft, extended) == 0)
        return extended;
    free(extended);
    return NULL;
}

/* A path that leads nowhere has most likely come from the host, and would leave nothing trusted. */
static void extend_variable(const char *name, const char *otherwise)
{
    autofree char *extended = getenv(name) != NULL ? extend_bundle(getenv(name)) : NULL;

    setenv(name, extended != NULL ? extended : otherwise, 1);
}

void trust_set_variables(void)
{
    if (authority == NULL)
        return;
    for (size_t i = 0; i < LENGTH(bundle_variables); i++)
        extend_variable(bundle_variables[i], bundle);
    for (size_t i = 0; i < LENGTH(extra_variables); i++)
        extend_variable(extra_variables[i], CA_FILE);
    for (size_t i = 0; i < LENGTH(overriding_variables); i++) {
        if (getenv(overriding_variables[i]) != NULL)
            extend_variable(overriding_variables[i], bundle);
    }
    java_set_variables();
}
