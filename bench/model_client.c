/*
 * A chat client small enough that emulating it costs little. For each line "CLIENTS TOKENS" on
 * standard input it streams that many replies at once from 127.0.0.1:PORT, then prints the first
 * client's seconds to its first and last token, and the seconds until every client was done.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    CLIENTS_MAX = 8,
    REPLY_MAX = 1 << 18
};

typedef struct {
    int fd; /* kept open between replies, as agents do; 0 before the first */
    char reply[REPLY_MAX];
    size_t size, scanned;
    int tokens;
    double first, last;
} Client;

static Client clients[CLIENTS_MAX];

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void stay_connected(Client *client, int port)
{
    struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };

    if (client->fd && poll(&(struct pollfd){ client->fd, POLLIN }, 1, 0) == 0)
        return;
    if (client->fd)
        close(client->fd);
    client->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (client->fd < 0 || connect(client->fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "connect");
    setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

/* Returns: whether the reply is complete. */
static int receive(Client *client)
{
    static const char token[] = "\"content\":\"", end[] = "\r\n0\r\n\r\n";
    ssize_t got = read(client->fd, client->reply + client->size, REPLY_MAX - 1 - client->size);

    if (got <= 0)
        errx(1, "the reply ended early: %s", client->reply);
    client->size += (size_t)got;
    client->reply[client->size] = '\0';
    for (char *at; (at = strstr(client->reply + client->scanned, token)) && at[strlen(token)];) {
        client->scanned = (size_t)(at - client->reply) + strlen(token);
        if (at[strlen(token)] == '"')
            continue;
        client->last = now();
        if (client->tokens++ == 0)
            client->first = client->last;
    }
    if (client->size > 12 && strncmp(client->reply, "HTTP/1.1 200", 12) != 0)
        errx(1, "%s", client->reply);
    return client->size > strlen(end) && !strcmp(client->reply + client->size - strlen(end), end);
}

static void measure(int port, int count, int tokens)
{
    struct pollfd waits[CLIENTS_MAX];
    char body[256], request[512];
    int length = snprintf(body, sizeof body,
                          "{\"model\":\"tiny\",\"stream\":true,\"max_tokens\":%d,\"messages\":"
                          "[{\"role\":\"user\",\"content\":\"hi\"}]}",
                          tokens);

    length = snprintf(request, sizeof request,
                      "POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n"
                      "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
                      port, length, body);

    double start = now();
    for (int i = 0; i < count; i++) {
        stay_connected(&clients[i], port);
        clients[i].size = clients[i].scanned = 0;
        clients[i].tokens = 0;
        waits[i] = (struct pollfd){ clients[i].fd, POLLIN };
        if (write(clients[i].fd, request, (size_t)length) != length)
            err(1, "write");
    }
    for (int left = count; left > 0;) {
        poll(waits, (nfds_t)count, -1);
        for (int i = 0; i < count; i++) {
            if (!waits[i].revents || !receive(&clients[i]))
                continue;
            if (clients[i].tokens != tokens)
                errx(1, "%d tokens instead of %d", clients[i].tokens, tokens);
            waits[i].fd = -1;
            left--;
        }
    }
    printf("%f %f %f\n", clients[0].first - start, clients[0].last - start, now() - start);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char line[64], *rest;

    if (argc != 2)
        errx(2, "usage: model_client PORT");
    while (fgets(line, sizeof line, stdin)) {
        int count = (int)strtol(line, &rest, 10);

        if (count < 1 || count > CLIENTS_MAX)
            errx(2, "from 1 to %d clients", CLIENTS_MAX);
        measure((int)strtol(argv[1], NULL, 10), count, (int)strtol(rest, NULL, 10));
    }
    return 0;
}
