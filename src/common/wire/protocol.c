#include "wire/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

void cordon_wakeup_encode(CordonBuffer *body)
{
    uint8_t seed[CORDON_SEED_SIZE];
    struct timespec now;

    /* Guests resumed from one memory image must never share a random sequence. */
    if (getentropy(seed, sizeof seed) < 0)
        abort();
    clock_gettime(CLOCK_REALTIME, &now);
    cordon_put_u64(body, (uint64_t)now.tv_sec);
    cordon_put_u32(body, (uint32_t)now.tv_nsec);
    cordon_buffer_append(body, seed, sizeof seed);
}

void cordon_setup_encode(CordonBuffer *body, const CordonSetup *setup)
{
    cordon_put_string(body, setup->hostname);
    cordon_put_string(body, setup->project);
    cordon_put_strings(body, setup->read_only);
    cordon_put_string(body, setup->ca);
    cordon_put_u32(body, setup->java_trust);
    cordon_put_u32(body, setup->rehearsal);
    cordon_put_strings(body, setup->locale);
    cordon_put_string(body, setup->zone);
    cordon_put_blob(body, setup->zone_data, setup->zone_size);
    for (size_t i = 0; i < setup->n_ports; i++)
        cordon_put_u32(body, setup->ports[i]);
}

bool cordon_wire_name_is_valid(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789._-");

    return length > 0 && length <= CORDON_HOST_NAME_MAX && name[length] == '\0';
}
