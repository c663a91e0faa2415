/*
 * A ProxyCommand sees only ciphertext, and no setting of ssh's filters what it prints. But a client
 * that finds a master at its ControlPath hands over its descriptors and waits for an exit status.
 * This is as much of OpenSSH's PROTOCOL.mux as that takes. Only the user's ssh is heard here, never
 * the guest, and what it asks for is not read: the caller runs its command line again.
 *
 * ControlPath has no token for a process id, so clients take turns at one socket.
 */
#include "terminal/ssh-master.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "os/os.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define MUX_VERSION 4
#define MUX_MSG_HELLO 0x00000001
#define MUX_C_NEW_SESSION 0x10000002
#define MUX_C_ALIVE_CHECK 0x10000004
#define MUX_C_OPEN_FWD 0x10000006
#define MUX_C_NEW_STDIO_FWD 0x10000008
#define MUX_S_OK 0x80000001
#define MUX_S_EXIT_MESSAGE 0x80000004
#define MUX_S_ALIVE 0x80000005
#define MUX_S_SESSION_OPENED 0x80000006

#define PACKET_MAX (256 * 1024)
#define SESSION_ID 1
#define TICK_MS 50
#define TICKS_MAX 200

#define SEND(socket, ...) \
    send_words(socket, (guint32[]){ __VA_ARGS__ }, G_N_ELEMENTS(((guint32[]){ __VA_ARGS__ })))

char *cordon_ssh_master_path(void)
{
    g_autofree char *path = cordon_dir_path(CORDON_DIR_LOCAL, "ssh", NULL);

    return strlen(path) < sizeof((struct sockaddr_un){ 0 }.sun_path) ? g_steal_pointer(&path)
                                                                     : NULL;
}

static gboolean send_words(int socket, const guint32 *words, gsize count)
{
    guint32 packet[4] = { htonl((guint32)(count * sizeof *words)) };

    for (gsize i = 0; i < count; i++)
        packet[i + 1] = htonl(words[i]);
    return cordon_write_all(socket, packet, (count + 1) * sizeof *words);
}

static gboolean receive_packet(int socket, guint32 *type, guint32 *request)
{
    guint32 head[3];

    if (cordon_read_full(socket, head, sizeof head) != sizeof head)
        return FALSE;
    *type = ntohl(head[1]);
    *request = ntohl(head[2]);

    gsize rest = ntohl(head[0]) - 2 * sizeof *head;
    g_autofree char *unread = rest <= PACKET_MAX ? g_malloc(rest + 1) : NULL;
    return unread != NULL && cordon_read_full(socket, unread, rest) == (gssize)rest;
}

static gboolean receive_fd(int socket, int *fd)
{
    CordonOsArrival arrival = { fd, 1 };

    return cordon_os_receive(socket, &(char){ 0 }, 1, &arrival, 0) == 1 && arrival.count == 1;
}

static gboolean receive_session(CordonSshSession *session)
{
    int socket = session->socket, *fds = session->fds;

    for (gboolean ok = SEND(socket, MUX_MSG_HELLO, MUX_VERSION);
         ok && receive_packet(socket, &session->type, &session->request);) {
        guint32 type = session->type;

        if (type == MUX_C_NEW_SESSION || type == MUX_C_NEW_STDIO_FWD)
            return receive_fd(socket, &fds[0]) && receive_fd(socket, &fds[1]) &&
                   (type == MUX_C_NEW_STDIO_FWD || receive_fd(socket, &fds[2]));
        if (type == MUX_C_ALIVE_CHECK)
            ok = SEND(socket, MUX_S_ALIVE, session->request, (guint32)getpid());
        else if (type == MUX_C_OPEN_FWD)
            ok = SEND(socket, MUX_S_OK, session->request);
        else
            ok = type == MUX_MSG_HELLO;
    }
    return FALSE;
}

/* It may never come: it was given another ControlPath, or only wanted to print its settings. */
static int accept_client(int listener, GPid pid)
{
    for (int tick = 0; tick < TICKS_MAX && kill(pid, 0) == 0; tick++) {
        if (poll(&(struct pollfd){ listener, POLLIN }, 1, TICK_MS) <= 0)
            continue;

        cordon_autofd int client = cordon_os_accept(listener);
        pid_t peer;
        if (cordon_os_peer_process(client, &peer) == 0 && peer == pid)
            return g_steal_fd(&client);
    }
    return -1;
}

/* Returns: the lock, or -1; with no error if it is @pid's already, as ssh may read its config
 * twice. */
static int take_turn(const char *path, GPid pid, GError **error)
{
    g_autofree char *name = g_strconcat(path, ".lock", NULL), *holder = NULL;
    cordon_autofd int lock = cordon_lock(name, LOCK_EX | LOCK_NB, NULL);
    gsize size;

    if (lock < 0 && g_file_get_contents(name, &holder, &size, NULL) && size == sizeof pid &&
        memcmp(holder, &pid, size) == 0)
        return -1;
    if (lock < 0 && (lock = cordon_lock(name, LOCK_EX, error)) < 0)
        return -1;
    if (pwrite(lock, &pid, sizeof pid, 0) == sizeof pid)
        return g_steal_fd(&lock);
    cordon_fail_errno(error, "cannot write %s", name);
    return -1;
}

gboolean cordon_ssh_master_start(GPid pid, CordonSshSession *session, GError **error)
{
    g_autofree char *path = cordon_ssh_master_path();
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    *session = (CordonSshSession){ .socket = -1, .fds = { -1, -1, STDERR_FILENO } };
    if (path == NULL)
        return cordon_fail(error, "the state folder's path is too long for a socket");

    cordon_autofd int lock = take_turn(path, pid, error);
    if (lock < 0)
        return *error == NULL;

    cordon_autofd int listener = cordon_os_stream_socket(AF_UNIX, 0);
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    unlink(path);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 || listen(listener, 1) < 0)
        return cordon_fail_errno(error, "cannot listen at %s", path);

    GPid child = fork();
    if (child != 0)
        return child > 0 || cordon_fail_errno(error, "cannot start a process");
    signal(SIGPIPE, SIG_IGN);
    session->socket = accept_client(listener, pid);
    unlink(path);
    if (session->socket < 0 || !receive_session(session))
        _exit(0);
    return TRUE;
}

/*
 * Only now is the session "opened". That has the client set raw mode, which would have hidden the
 * terminal's real settings from the second ssh.
 */
void cordon_ssh_master_finish(const CordonSshSession *session, int status)
{
    SEND(session->socket, MUX_S_SESSION_OPENED, session->request, SESSION_ID);
    if (session->type == MUX_C_NEW_SESSION)
        SEND(session->socket, MUX_S_EXIT_MESSAGE, SESSION_ID, (guint32)status);
}
