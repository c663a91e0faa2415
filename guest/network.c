/*
 * Connections between the guest and the host.
 *
 * The whole stand-in range is local, on the loopback interface. A BPF sk_lookup program hands a
 * connection to any port of it to one listener, whose accepted socket still knows the address
 * that was dialled. That needs no netfilter, takes no port from the guest's programs, and
 * serves containers too.
 */
#include "init.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/ipv6.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The listener has to be bound to some port, and this one is long obsolete. */
#define LISTENER_PORT 1

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} Address;

static Address ipv4(uint32_t address, uint16_t port)
{
    return (Address){ .four = { AF_INET, htons(port), { htonl(address) }, { 0 } } };
}

static Address ipv6_loopback(uint16_t port)
{
    return (Address){ .six = { AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT, 0 } };
}

static bool set_address(int fd, unsigned long what, uint32_t value)
{
    struct ifreq request = { .ifr_name = "lo:cordon" };

    request.ifr_addr = ipv4(value, 0).any;
    return ioctl(fd, what, &request) == 0;
}

/*
 * With AI_ADDRCONFIG, which Node.js uses, "localhost" has ::1 only on a machine with some other
 * IPv6 address. This one is link-local, and leads nowhere.
 */
static void add_link_local_address(void)
{
    autofd int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct in6_ifreq request = { .ifr6_addr.s6_addr = { 0xfe, 0x80, [15] = 1 },
                                 .ifr6_prefixlen = 64,
                                 .ifr6_ifindex = (int)if_nametoindex("lo") };

    if (ioctl(fd, SIOCSIFADDR, &request) < 0)
        die("cannot give the loopback interface an IPv6 address");
}

static void configure_loopback(void)
{
    autofd int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };

    if (ioctl(fd, SIOCSIFFLAGS, &up) < 0 || !set_address(fd, SIOCSIFADDR, INIT_ADDRESS) ||
        !set_address(fd, SIOCSIFNETMASK, STAND_IN_MASK))
        die("cannot configure the loopback interface");
    add_link_local_address();
}

static void send_at_once(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static void on_connection(void *data, unsigned events)
{
    Address dialled = { 0 };
    socklen_t size = sizeof dialled;
    int fd = accept4(*(int *)data, NULL, NULL, SOCK_CLOEXEC);

    (void)events;
    if (fd < 0)
        return;
    getsockname(fd, &dialled.any, &size);

    bool six = dialled.any.sa_family == AF_INET6;
    uint32_t address = six ? INADDR_LOOPBACK : ntohl(dialled.four.sin_addr.s_addr);
    uint16_t port = ntohs(six ? dialled.six.sin6_port : dialled.four.sin_port);
    const char *name = address == INADDR_LOOPBACK ? "localhost" : resolver_name_of(address);
    if (name == NULL || port == 0) {
        close(fd);
        return;
    }

    cordon_autobuffer CordonBuffer body = { 0 };
    uint32_t stream = cordon_mux_allocate(mux);

    trust_complete();
    cordon_put_string(&body, name);
    cordon_put_u32(&body, port);
    cordon_mux_send(mux, CORDON_MSG_CONNECT, stream, &body);
    cordon_mux_attach(mux, stream, fd, fd);
}

static int start_listener(Address address)
{
    int *fd = cordon_alloc(sizeof *fd); /* for as long as the guest lives */

    *fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    send_at_once(*fd);
    if (bind(*fd, &address.any, sizeof address) < 0 || listen(*fd, SOMAXCONN) < 0)
        die("cannot listen on port %u", ntohs(address.four.sin_port));
    cordon_watch_new(loop, *fd, CORDON_READABLE, on_connection, fd);
    return *fd;
}

static uint32_t bpf(int command, union bpf_attr *attributes)
{
    long result = syscall(SYS_bpf, command, attributes, sizeof *attributes);

    if (result < 0)
        die("cannot steer connections (BPF command %d)", command);
    return (uint32_t)result;
}

/* The kernel wants the unused part of the union zeroed, which only this guarantees. */
static union bpf_attr *cleared(union bpf_attr *attributes)
{
    return memset(attributes, 0, sizeof *attributes);
}

static uint32_t make_socket_map(int listener)
{
    union bpf_attr a;
    uint32_t key = 0;
    uint64_t value = (uint64_t)listener;

    cleared(&a)->map_type = BPF_MAP_TYPE_SOCKMAP;
    a.key_size = sizeof key;
    a.value_size = sizeof value;
    a.max_entries = 1;
    uint32_t map = bpf(BPF_MAP_CREATE, &a);

    cleared(&a)->map_fd = map;
    a.key = (uintptr_t)&key;
    a.value = (uintptr_t)&value;
    bpf(BPF_MAP_UPDATE_ELEM, &a);
    return map;
}

#define MOVE(to, from) \
    { \
        BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0 \
    }
#define WITH(operation, to, value) \
    { \
        BPF_ALU64 | (operation) | BPF_K, to, 0, 0, value \
    }
#define FIELD(to, name) \
    { \
        BPF_LDX | BPF_MEM | BPF_W, to, 6, offsetof(struct bpf_sk_lookup, name), 0 \
    }
#define SKIP_IF(test, reg, value, count) \
    { \
        BPF_JMP | (test) | BPF_K, reg, 0, count, value \
    }
#define CALL(function) \
    { \
        BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##function \
    }

static uint32_t load_program(uint32_t map)
{
    /* Names are handed addresses in 198.19.0.0/16. Every skip leads to the last two lines. */
    const struct bpf_insn program[] = {
        MOVE(6, 1),
        FIELD(2, protocol),
        SKIP_IF(BPF_JNE, 2, IPPROTO_TCP, 17),
        FIELD(2, local_ip4),
        WITH(BPF_AND, 2, (int)htonl(0xffff0000)),
        SKIP_IF(BPF_JNE, 2, (int)htonl(FIRST_STAND_IN), 14),
        /* r7 = map[0] */
        { BPF_ST | BPF_MEM | BPF_W, 10, 0, -4, 0 },
        MOVE(2, 10),
        WITH(BPF_ADD, 2, -4),
        { BPF_LD | BPF_DW, 1, BPF_PSEUDO_MAP_FD, 0, (int)map },
        { 0 },
        CALL(map_lookup_elem),
        SKIP_IF(BPF_JEQ, 0, 0, 7),
        MOVE(7, 0),
        /* sk_assign(context, r7, 0), then sk_release(r7) */
        MOVE(1, 6),
        MOVE(2, 7),
        WITH(BPF_MOV, 3, 0),
        CALL(sk_assign),
        MOVE(1, 7),
        CALL(sk_release),
        WITH(BPF_MOV, 0, SK_PASS),
        { BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
    };
    union bpf_attr a;

    cleared(&a)->prog_type = BPF_PROG_TYPE_SK_LOOKUP;
    a.expected_attach_type = BPF_SK_LOOKUP;
    a.insns = (uintptr_t)program;
    a.insn_cnt = LENGTH(program);
    a.license = (uintptr_t) "Apache-2.0";
    return bpf(BPF_PROG_LOAD, &a);
}

void network_start(void)
{
    autofd int namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    union bpf_attr a;

    configure_loopback();

    /* The map, the program and the link stay open, and so in force, for good. */
    int listener = start_listener(ipv4(INIT_ADDRESS, LISTENER_PORT));
    uint32_t program = load_program(make_socket_map(listener));
    cleared(&a)->link_create.prog_fd = program;
    a.link_create.target_fd = (uint32_t) namespace;
    a.link_create.attach_type = BPF_SK_LOOKUP;
    bpf(BPF_LINK_CREATE, &a);
}

void network_forward(uint16_t port)
{
    start_listener(ipv4(INADDR_LOOPBACK, port));
    start_listener(ipv6_loopback(port));
}

/* On loopback a refusal is known as soon as connect() returns. */
static int try_connect(Address address)
{
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int error = 0;

    if ((connect(fd, &address.any, sizeof address) < 0 && errno != EINPROGRESS) ||
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof error }) < 0 || error)
        close_fd(&fd);
    else
        send_at_once(fd);
    return fd;
}

void network_dial(uint32_t stream, uint16_t port)
{
    int fd = try_connect(ipv4(INADDR_LOOPBACK, port));

    if (fd < 0)
        fd = try_connect(ipv6_loopback(port));
    cordon_mux_attach(mux, stream, fd, fd);
}
