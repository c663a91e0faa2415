/*
 * Whoever controls a granted name controls what it resolves to. So the address is judged, each
 * time, after resolving: a name that changes its answer gains nothing.
 */
#include "policy/address.h"

#include "base/error.h"

#include <arpa/inet.h>
#include <string.h>

/* IPv4 is held in its mapped form, so that one table serves both families. */
typedef struct {
    guint8 bytes[16];
} Address;

typedef struct {
    Address prefix;
    guint bits;
    CordonGrant needs;
    const char *what;
} Range;

#define V4(a, b, c, d, bits) { { [10] = 0xff, 0xff, a, b, c, d } }, 96 + (bits)
#define V6(bits, ...) { { __VA_ARGS__ } }, bits

/* The first match decides. */
static const Range ranges[] = {
    { V4(0, 0, 0, 0, 8), CORDON_GRANT_PINNED, "a loopback" },
    { V4(127, 0, 0, 0, 8), CORDON_GRANT_PINNED, "a loopback" },
    { V4(169, 254, 0, 0, 16), CORDON_GRANT_PINNED, "a link-local" },
    { V4(100, 100, 100, 200, 32), CORDON_GRANT_PINNED, "a cloud metadata" },
    { V4(168, 63, 129, 16, 32), CORDON_GRANT_PINNED, "a cloud metadata" },
    { V4(192, 0, 0, 0, 24), CORDON_GRANT_PINNED, "a reserved" },
    { V4(224, 0, 0, 0, 4), CORDON_GRANT_PINNED, "a multicast" },
    { V4(255, 255, 255, 255, 32), CORDON_GRANT_PINNED, "a broadcast" },
    { V4(10, 0, 0, 0, 8), CORDON_GRANT_EXACT, "a private" },
    { V4(100, 64, 0, 0, 10), CORDON_GRANT_EXACT, "a private" },
    { V4(172, 16, 0, 0, 12), CORDON_GRANT_EXACT, "a private" },
    { V4(192, 168, 0, 0, 16), CORDON_GRANT_EXACT, "a private" },
    { V4(198, 18, 0, 0, 15), CORDON_GRANT_EXACT, "a private" },
    { V4(240, 0, 0, 0, 4), CORDON_GRANT_EXACT, "a private" },
    { V4(0, 0, 0, 0, 0), CORDON_GRANT_WILDCARD, "a public" },
    { V6(127, 0), CORDON_GRANT_PINNED, "a loopback" },
    { V6(10, 0xfe, 0x80), CORDON_GRANT_PINNED, "a link-local" },
    { V6(32, 0xfd, 0x00, 0x0e, 0xc2), CORDON_GRANT_PINNED, "a cloud metadata" },
    { V6(32, 0xfd, 0x20, 0x00, 0xce), CORDON_GRANT_PINNED, "a cloud metadata" },
    { V6(32, 0x20, 0x01), CORDON_GRANT_PINNED, "a tunnel" },
    { V6(7, 0xfc), CORDON_GRANT_EXACT, "a private" },
    { V6(10, 0xfe, 0xc0), CORDON_GRANT_EXACT, "a private" },
    { V6(3, 0x20), CORDON_GRANT_WILDCARD, "a public" },
    { V6(0, 0), CORDON_GRANT_PINNED, "a reserved" },
};

static gboolean has_prefix(const Address *address, const Address *prefix, guint bits)
{
    guint whole = bits / 8, rest = bits % 8;

    return memcmp(address->bytes, prefix->bytes, whole) == 0 &&
           (rest == 0 || (address->bytes[whole] ^ prefix->bytes[whole]) >> (8 - rest) == 0);
}

static Address from_v4(const void *four)
{
    Address address = { { [10] = 0xff, 0xff } };

    memcpy(address.bytes + 12, four, 4);
    return address;
}

/* NAT64 and 6to4 addresses lead to the IPv4 address inside them, so they are judged as that. */
static gboolean convert(const struct sockaddr *from, Address *to)
{
    static const Address nat64 = { { 0x00, 0x64, 0xff, 0x9b } }, six_to_four = { { 0x20, 0x02 } };

    if (from->sa_family == AF_INET) {
        *to = from_v4(&((const struct sockaddr_in *)(const void *)from)->sin_addr);
        return TRUE;
    }
    if (from->sa_family != AF_INET6)
        return FALSE;
    memcpy(to->bytes, &((const struct sockaddr_in6 *)(const void *)from)->sin6_addr, 16);
    if (has_prefix(to, &nat64, 96))
        *to = from_v4(to->bytes + 12);
    else if (has_prefix(to, &six_to_four, 16))
        *to = from_v4(to->bytes + 2);
    return TRUE;
}

static gboolean is_own(const Address *address, const struct sockaddr_storage *own, gsize n_own)
{
    for (gsize i = 0; i < n_own; i++) {
        Address other;

        if (convert((const struct sockaddr *)&own[i], &other) && has_prefix(address, &other, 128))
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_address_check(const struct sockaddr *address, CordonGrant grant,
                              const struct sockaddr_storage *own, gsize n_own, GError **error)
{
    const Range *range = ranges;
    Address judged;

    if (grant == CORDON_GRANT_NONE || !convert(address, &judged))
        return cordon_fail(error, "the address is not granted");
    while (!has_prefix(&judged, &range->prefix, range->bits))
        range++;
    if (grant < CORDON_GRANT_PINNED && range->needs == CORDON_GRANT_PINNED)
        return cordon_fail(error,
                           "the name leads to %s address, which needs --resolve or "
                           "--host-port",
                           range->what);
    if (grant < CORDON_GRANT_PINNED && is_own(&judged, own, n_own))
        return cordon_fail(error, "the name leads to this machine's own address, which needs "
                                  "--resolve or --host-port");
    if (grant < range->needs)
        return cordon_fail(error,
                           "the name leads to %s address, which needs a rule with the "
                           "exact name, not a wildcard",
                           range->what);
    return TRUE;
}
