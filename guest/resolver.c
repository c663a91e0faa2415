/*
 * The guest's DNS server. It gives every name a stand-in address and remembers which, so that a
 * connection can be reported to the host by name. No query goes any further.
 */
#include "init.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define HEADER 12
#define TYPE_A 1
#define TYPE_AAAA 28
#define NAME_ERROR 3

/* A hash table in which a name's slot is its address, counted from FIRST_STAND_IN. */
#define SLOTS 0xffff
#define PROBES 64

static char *names[SLOTS];
static int server = -1;

static uint32_t address_of(const char *name)
{
    uint32_t hash = 2166136261u;
    uint32_t slot = 0;

    for (const char *c = name; *c != '\0'; c++)
        hash = (hash ^ (uint8_t)*c) * 16777619u;
    for (uint32_t i = 0; i < PROBES; i++) {
        slot = (hash % SLOTS + i) % SLOTS;
        if (names[slot] == NULL || strcmp(names[slot], name) == 0)
            break;
    }
    /* If the table is that full, the last slot tried changes hands. */
    free(names[slot]);
    names[slot] = format("%s", name);
    return FIRST_STAND_IN + slot;
}

const char *resolver_name_of(uint32_t address)
{
    return address - FIRST_STAND_IN < SLOTS ? names[address - FIRST_STAND_IN] : NULL;
}

/* Reads the question's name and type; false if there is none. */
static bool take_question(CordonReader *query, char name[CORDON_HOST_NAME_MAX + 2], uint16_t *type)
{
    size_t length = 0;

    for (const uint8_t *size; (size = cordon_take(query, 1)) != NULL && *size != 0;) {
        const uint8_t *label = cordon_take(query, *size);

        if (label == NULL || *size > 63 || length + *size > CORDON_HOST_NAME_MAX)
            return false;
        for (size_t i = 0; i < *size; i++)
            name[length++] = (char)tolower(label[i]);
        name[length++] = '.';
    }
    name[length > 0 ? length - 1 : 0] = '\0';

    const uint8_t *type_and_class = cordon_take(query, 4);
    if (type_and_class == NULL)
        return false;
    *type = (uint16_t)(type_and_class[0] << 8 | type_and_class[1]);
    return true;
}

static bool is_localhost(const char *name)
{
    const char *dot = strrchr(name, '.');

    return strcmp(dot != NULL ? dot + 1 : name, "localhost") == 0;
}

static bool is_own_name(const char *name)
{
    char hostname[HOST_NAME_MAX + 1];

    return is_localhost(name) ||
           (gethostname(hostname, sizeof hostname) == 0 && strcasecmp(name, hostname) == 0);
}

static void report(const char *name, uint16_t type)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_string(&body, name);
    cordon_put_u32(&body, type);
    cordon_mux_send(mux, CORDON_MSG_LOOKUP, 0, &body);
}

static void add_record(CordonBuffer *reply, uint8_t type, const void *address, uint8_t size)
{
    /* The question's name, the type, class IN, good for a minute. */
    const uint8_t record[] = { 0xc0, HEADER, 0, type, 0, 1, 0, 0, 0, 60, 0, size };

    reply->data[7] = 1;
    cordon_buffer_append(reply, record, sizeof record);
    cordon_buffer_append(reply, address, size);
}

/* @reply starts as the query's header and question. */
static void answer(CordonBuffer *reply, const char *name, uint16_t type)
{
    uint8_t *header = reply->data;

    header[2] = 0x84 | (header[2] & 1); /* an authoritative reply; "recursion desired" echoed */
    header[3] = 0x80;                   /* recursion available */
    memset(header + 4, 0, HEADER - 4);
    header[5] = 1;
    if (!cordon_wire_name_is_valid(name)) {
        header[3] |= NAME_ERROR;
        return;
    }

    bool own = is_own_name(name);
    if (!own)
        report(name, type);
    if (type == TYPE_A) {
        uint32_t address = htonl(own ? INADDR_LOOPBACK : address_of(name));

        add_record(reply, TYPE_A, &address, sizeof address);
    } else if (type == TYPE_AAAA && is_localhost(name)) {
        add_record(reply, TYPE_AAAA, &in6addr_loopback, sizeof in6addr_loopback);
    }
}

static void on_query(void *data, unsigned events)
{
    uint8_t packet[1500];
    struct sockaddr_in client;
    socklen_t client_size = sizeof client;
    ssize_t size =
        recvfrom(server, packet, sizeof packet, 0, (struct sockaddr *)&client, &client_size);
    char name[CORDON_HOST_NAME_MAX + 2];
    uint16_t type;

    (void)data, (void)events;
    if (size < HEADER || packet[2] & 0x80)
        return;

    CordonReader query = { packet + HEADER, (size_t)size - HEADER, false };
    if (!take_question(&query, name, &type))
        return;

    cordon_autobuffer CordonBuffer reply = { 0 };
    cordon_buffer_append(&reply, packet, (size_t)size - query.left);
    answer(&reply, name, type);
    sendto(server, reply.data, reply.length, 0, (struct sockaddr *)&client, client_size);
}

void resolver_start(void)
{
    struct sockaddr_in address = { AF_INET, htons(53), { htonl(INIT_ADDRESS) }, { 0 } };

    server = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* Leaves port 53 free for the guest's own programs, and room for a burst of queries. */
    setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    setsockopt(server, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ 4 << 20 }, sizeof(int));
    if (bind(server, (struct sockaddr *)&address, sizeof address) < 0)
        die("cannot start the resolver");
    cordon_watch_new(loop, server, CORDON_READABLE, on_query, NULL);
}
