/* Both ends of TLS: the workspace's own CA toward the guest, verification toward servers. */
#pragma once

#include "gateway/link.h"

typedef struct CordonAuthority CordonAuthority;

CordonAuthority *cordon_authority_new(GError **error);
/* @certificate and @key are what the next two functions returned. */
CordonAuthority *cordon_authority_load(const char *certificate, const char *key, GError **error);
char *cordon_authority_certificate(const CordonAuthority *authority);
char *cordon_authority_key(const CordonAuthority *authority);
void cordon_authority_free(CordonAuthority *authority);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonAuthority, cordon_authority_free)

/* Waits for the guest's handshake, posing as @host. Nothing may have been read from @link. */
gboolean cordon_tls_accept(CordonAuthority *authority, CordonLink *link, const char *host,
                           GError **error);
/* Whether the handshake named @host. */
gboolean cordon_tls_names_host(const CordonLink *link, const char *host);

/* The CAs that servers are verified against. Takes @fd, a file of PEM text, read on first use. */
typedef struct CordonRoots CordonRoots;
CordonRoots *cordon_roots_new(int fd);

/* The protocols that a server may choose from. */
typedef enum {
    CORDON_OFFER_HTTP1,
    CORDON_OFFER_HTTP1_FIRST,
    CORDON_OFFER_HTTP2_FIRST,
} CordonOffer;

/* Waits for a handshake with a server, which must prove to be @host. */
gboolean cordon_tls_connect(CordonRoots *roots, CordonLink *link, const char *host,
                            CordonOffer offer, GError **error);

/* Whether either kind of handshake agreed on HTTP/2. */
gboolean cordon_tls_chose_http2(const CordonLink *link);
