/*
 * The certificate that the guest gets is for the name it dialled, which the supervisor has already
 * judged, and never for a name that it writes in its handshake. Making one costs a signature, so
 * the latest are kept. Loading the host's CAs costs tens of milliseconds, so a workspace that never
 * speaks TLS never does it.
 */
#include "gateway/tls.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/mutex.h"
#include "http/roots.h"
#include "policy/rule.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <poll.h>

#define DAY (24L * 60 * 60)
#define LEAVES_MAX 256
#define HANDSHAKE_MS 120000

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)

struct CordonAuthority {
    X509 *certificate;
    EVP_PKEY *key;
    GMutex lock; /* over the rest, which is made on first use */
    SSL_CTX *context;
    EVP_PKEY *leaf_key;
    GHashTable *leaves; /* host to X509 */
};

struct CordonRoots {
    int fd;
    GMutex lock;
    SSL_CTX *context;
};

typedef struct {
    int id;
    const char *value;
} Extension;

/* ALPN's wire form. */
static const char *const offers[] = {
    [CORDON_OFFER_HTTP1] = "\x08http/1.1",
    [CORDON_OFFER_HTTP1_FIRST] = "\x08http/1.1\x02h2",
    [CORDON_OFFER_HTTP2_FIRST] = "\x02h2\x08http/1.1",
};

static gboolean fail_tls(GError **error, const char *what)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());

    ERR_clear_error();
    return cordon_fail(error, "%s: %s", what, reason ? reason : "the connection ended");
}

static X509 *certificate_new(EVP_PKEY *key, const char *name, long lifetime)
{
    g_autoptr(X509) made = X509_new();
    g_autoptr(BIGNUM) serial = BN_new();

    if (!made || !serial || !key || !X509_set_version(made, X509_VERSION_3) ||
        !BN_rand(serial, 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) ||
        !BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(made)) ||
        !X509_gmtime_adj(X509_getm_notBefore(made), -DAY) ||
        !X509_gmtime_adj(X509_getm_notAfter(made), lifetime) || !X509_set_pubkey(made, key) ||
        !X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
                                    (const guint8 *)name, (int)MIN(strlen(name), ub_common_name),
                                    -1, 0))
        return NULL;
    return g_steal_pointer(&made);
}

static gboolean sign(const CordonAuthority *authority, X509 *made, const Extension *extensions)
{
    X509V3_CTX context = { 0 };

    X509V3_set_ctx(&context, authority->certificate, made, NULL, NULL, 0);
    for (const Extension *next = extensions; next->value; next++) {
        g_autoptr(X509_EXTENSION) extension =
            X509V3_EXT_conf_nid(NULL, &context, next->id, next->value);
        if (!extension || !X509_add_ext(made, extension, -1))
            return FALSE;
    }
    return X509_set_issuer_name(made, X509_get_subject_name(authority->certificate)) &&
           X509_sign(made, authority->key, EVP_sha256());
}

static CordonAuthority *authority_alloc(void)
{
    CordonAuthority *authority = g_new0(CordonAuthority, 1);

    g_mutex_init(&authority->lock);
    authority->leaves =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, (GDestroyNotify)X509_free);
    return authority;
}

CordonAuthority *cordon_authority_new(GError **error)
{
    static const Extension extensions[] = {
        { NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
        { NID_key_usage, "critical,keyCertSign" },
        { NID_subject_key_identifier, "hash" },
        { 0, NULL },
    };
    g_autoptr(CordonAuthority) authority = authority_alloc();
    /* A cordon inside a cordon trusts two of these, and clients look issuers up by name. */
    g_autofree char *name =
        g_strdup_printf("cordon workspace CA %" G_GINT64_MODIFIER "x", g_get_real_time());

    authority->key = EVP_EC_gen("P-256");
    authority->certificate = certificate_new(authority->key, name, 3650 * DAY);
    if (!authority->certificate || !sign(authority, authority->certificate, extensions)) {
        fail_tls(error, "cannot make the workspace's CA");
        return NULL;
    }
    return g_steal_pointer(&authority);
}

CordonAuthority *cordon_authority_load(const char *certificate, const char *key, GError **error)
{
    g_autoptr(CordonAuthority) authority = authority_alloc();
    g_autoptr(BIO) certificate_text = BIO_new_mem_buf(certificate, -1);
    g_autoptr(BIO) key_text = BIO_new_mem_buf(key, -1);

    authority->certificate = PEM_read_bio_X509(certificate_text, NULL, NULL, NULL);
    authority->key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, NULL);
    if (!authority->certificate || !authority->key) {
        fail_tls(error, "cannot read the workspace's CA");
        return NULL;
    }
    return g_steal_pointer(&authority);
}

static char *written_text(BIO *memory)
{
    char *text = NULL;
    long size = BIO_get_mem_data(memory, &text);

    return g_strndup(text, (gsize)size);
}

char *cordon_authority_certificate(const CordonAuthority *authority)
{
    g_autoptr(BIO) memory = BIO_new(BIO_s_mem());

    PEM_write_bio_X509(memory, authority->certificate);
    return written_text(memory);
}

char *cordon_authority_key(const CordonAuthority *authority)
{
    g_autoptr(BIO) memory = BIO_new(BIO_s_mem());

    PEM_write_bio_PrivateKey_traditional(memory, authority->key, NULL, NULL, 0, NULL, NULL);
    return written_text(memory);
}

void cordon_authority_free(CordonAuthority *authority)
{
    X509_free(authority->certificate);
    EVP_PKEY_free(authority->key);
    SSL_CTX_free(authority->context);
    EVP_PKEY_free(authority->leaf_key);
    g_hash_table_unref(authority->leaves);
    g_mutex_clear(&authority->lock);
    g_free(authority);
}

/* Returns: (transfer none): valid while the lock is held. */
static X509 *find_leaf(CordonAuthority *authority, const char *host)
{
    X509 *kept = g_hash_table_lookup(authority->leaves, host);
    if (kept && X509_cmp_current_time(X509_get0_notAfter(kept)) > 0)
        return kept;

    g_autofree char *name = g_strconcat("DNS:", host, NULL);
    const Extension extensions[] = {
        { NID_basic_constraints, "critical,CA:FALSE" },
        { NID_key_usage, "critical,digitalSignature" },
        { NID_ext_key_usage, "serverAuth" },
        { NID_authority_key_identifier, "keyid" },
        { NID_subject_alt_name, name },
        { 0, NULL },
    };
    g_autoptr(X509) leaf = certificate_new(authority->leaf_key, host, 90 * DAY);
    if (!leaf || !sign(authority, leaf, extensions))
        return NULL;
    if (g_hash_table_size(authority->leaves) == LEAVES_MAX)
        g_hash_table_remove_all(authority->leaves);
    g_hash_table_replace(authority->leaves, g_strdup(host), leaf);
    return g_steal_pointer(&leaf);
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    if (!context)
        g_error("OpenSSL cannot make a context");
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* Many servers close without notice. HTTP's own framing tells a cut reply from a whole one. */
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}

static int choose_protocol(G_GNUC_UNUSED SSL *tls, const guint8 **chosen, guint8 *chosen_size,
                           const guint8 *offered, guint offered_size, G_GNUC_UNUSED void *data)
{
    const char *ours = offers[CORDON_OFFER_HTTP2_FIRST];
    int found = SSL_select_next_proto((guint8 **)chosen, chosen_size, (const guint8 *)ours,
                                      (guint)strlen(ours), offered, offered_size);

    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static gboolean pose_as(CordonAuthority *authority, CordonLink *link, const char *host)
{
    CORDON_HOLD(&authority->lock);

    if (!authority->context) {
        authority->context = context_new(TLS_server_method());
        authority->leaf_key = EVP_EC_gen("P-256");
        SSL_CTX_set_alpn_select_cb(authority->context, choose_protocol, NULL);
        /* An emulated guest runs ChaCha20 many times faster than AES-GCM. */
        SSL_CTX_set_ciphersuites(authority->context,
                                 "TLS_CHACHA20_POLY1305_SHA256:"
                                 "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384");
        SSL_CTX_set_options(authority->context, SSL_OP_CIPHER_SERVER_PREFERENCE);
    }
    X509 *leaf = find_leaf(authority, host);
    link->tls = SSL_new(authority->context);
    return leaf && link->tls && SSL_use_certificate(link->tls, leaf) &&
           SSL_use_PrivateKey(link->tls, authority->leaf_key);
}

static gboolean shake_hands(CordonLink *link, int (*step)(SSL *))
{
    int result;

    if (!SSL_set_fd(link->tls, link->fd))
        return FALSE;
    while ((result = step(link->tls)) != 1) {
        int reason = SSL_get_error(link->tls, result);

        if (reason != SSL_ERROR_WANT_READ && reason != SSL_ERROR_WANT_WRITE)
            return FALSE;
        if (!cordon_link_wait(link, reason == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, HANDSHAKE_MS))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_tls_accept(CordonAuthority *authority, CordonLink *link, const char *host,
                           GError **error)
{
    if (!pose_as(authority, link, host))
        return fail_tls(error, "cannot make a certificate");
    return shake_hands(link, SSL_accept) || fail_tls(error, "TLS with the guest's program failed");
}

gboolean cordon_tls_names_host(const CordonLink *link, const char *host)
{
    const char *named = SSL_get_servername(link->tls, TLSEXT_NAMETYPE_host_name);
    g_autofree char *normal = named ? cordon_host_normalize(named) : NULL;

    return g_strcmp0(normal, host) == 0;
}

CordonRoots *cordon_roots_new(int fd)
{
    CordonRoots *roots = g_new0(CordonRoots, 1);

    roots->fd = fd;
    g_mutex_init(&roots->lock);
    return roots;
}

static SSL_CTX *client_context(CordonRoots *roots)
{
    CORDON_HOLD(&roots->lock);

    if (!roots->context) {
        roots->context = context_new(TLS_client_method());
        SSL_CTX_set_verify(roots->context, SSL_VERIFY_PEER, NULL);
        cordon_roots_load(SSL_CTX_get_cert_store(roots->context), roots->fd);
    }
    return roots->context;
}

gboolean cordon_tls_connect(CordonRoots *roots, CordonLink *link, const char *host,
                            CordonOffer offer, GError **error)
{
    link->tls = SSL_new(client_context(roots));
    if (!link->tls ||
        SSL_set_alpn_protos(link->tls, (const guint8 *)offers[offer],
                            (guint)strlen(offers[offer])) != 0 ||
        !SSL_set1_host(link->tls, host) ||
        (!g_hostname_is_ip_address(host) && !SSL_set_tlsext_host_name(link->tls, host)))
        return fail_tls(error, "cannot start TLS");
    SSL_set_hostflags(link->tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (shake_hands(link, SSL_connect))
        return TRUE;

    long verdict = SSL_get_verify_result(link->tls);
    if (verdict == X509_V_OK)
        return fail_tls(error, "TLS with the server failed");
    ERR_clear_error();
    return cordon_fail(error, "its certificate is not trusted (%s); name a private CA with %s",
                       X509_verify_cert_error_string(verdict), "--upstream-ca FILE");
}

gboolean cordon_tls_chose_http2(const CordonLink *link)
{
    const guint8 *name;
    guint size;

    SSL_get0_alpn_selected(link->tls, &name, &size);
    return size == 2 && memcmp(name, "h2", size) == 0;
}
