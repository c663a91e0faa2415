#include "channel/qmp.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_LINE 65536
#define PATIENCE_SECONDS 120

void cordon_qmp_init(CordonQmp *qmp, int fd)
{
    *qmp = (CordonQmp){ .fd = fd, .input = g_string_new(NULL) };
}

void cordon_qmp_clear(CordonQmp *qmp)
{
    if (qmp->input == NULL)
        return;
    close(qmp->fd);
    g_free(qmp->migration_error);
    g_string_free(g_steal_pointer(&qmp->input), TRUE);
}

gboolean cordon_qmp_send(CordonQmp *qmp, const char *command, json_t *arguments, int fd,
                         GError **error)
{
    g_autoptr(json_t) request = json_pack("{ss so*}", "execute", command, "arguments", arguments);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof fd)];
    } control = { .space = { 0 } };
    struct iovec data = { text, strlen(text) };
    struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

    if (fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    /* The few commands ever in flight fit the socket's buffer, so this has no need to block. */
    if (sendmsg(qmp->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT) != (ssize_t)data.iov_len) {
        qmp->closed = TRUE;
        return cordon_fail(error, "QEMU ended unexpectedly");
    }
    qmp->unanswered++;
    return TRUE;
}

static gboolean has_text(const json_t *object, const char *key, const char *text)
{
    return g_strcmp0(json_string_value(json_object_get(object, key)), text) == 0;
}

/* Returns why the event ends the machine, or NULL if it does not. */
static const char *ending_of(const json_t *event)
{
    const json_t *data = json_object_get(event, "data");

    if (has_text(event, "event", "SHUTDOWN")) {
        if (has_text(data, "reason", "guest-shutdown"))
            return "the guest powered off";
        if (has_text(data, "reason", "host-signal"))
            return "QEMU was ended by a signal";
        return "the guest's kernel panicked or rebooted";
    }
    if (has_text(event, "event", "BLOCK_IO_ERROR") && has_text(data, "action", "stop")) {
        if (json_is_true(json_object_get(data, "nospace")))
            return CORDON_DISK_FULL_TEXT;
        return "cannot write the guest's disk; check the host's disk, quota and file size limit";
    }

    return NULL;
}

static void follow_migration(CordonQmp *qmp, const json_t *message)
{
    const json_t *data = json_object_get(message, "data");
    const char *words = cordon_json_string(json_object_get(message, "return"), "error-desc");

    if (words != NULL && qmp->migration_error == NULL)
        qmp->migration_error = cordon_text_escape(words);
    if (json_object_get(message, "return") != NULL)
        qmp->settling = has_text(json_object_get(message, "return"), "status", "finish-migrate");
    if (has_text(message, "event", "MIGRATION")) {
        qmp->migration_failed = has_text(data, "status", "failed");
        qmp->migrated = qmp->migration_failed || has_text(data, "status", "completed");
    }
}

static gboolean handle_line(CordonQmp *qmp, const char *line, gsize length, GError **error)
{
    g_autoptr(json_t) message = json_loadb(line, length, 0, NULL);
    const json_t *failure = json_object_get(message, "error");

    if (message == NULL)
        return cordon_fail(error, "QEMU sent a message that is not JSON");
    if ((failure != NULL || json_object_get(message, "return") != NULL) && qmp->unanswered > 0)
        qmp->unanswered--;
    if (failure != NULL) {
        const char *text = json_string_value(json_object_get(failure, "desc"));
        g_autofree char *shown = cordon_text_escape(text != NULL ? text : "");

        return cordon_fail(error, "QEMU refused a command: %.300s", shown);
    }
    follow_migration(qmp, message);
    if (qmp->ending == NULL)
        qmp->ending = ending_of(message);
    return TRUE;
}

static gboolean receive(CordonQmp *qmp, GError **error)
{
    char buffer[4096];
    ssize_t count = recv(qmp->fd, buffer, sizeof buffer, MSG_DONTWAIT);
    const char *end;

    if (count <= 0) {
        qmp->closed |= count == 0 || (errno != EAGAIN && errno != EINTR);
        return TRUE;
    }
    g_string_append_len(qmp->input, buffer, count);
    while ((end = memchr(qmp->input->str, '\n', qmp->input->len)) != NULL) {
        gssize length = end + 1 - qmp->input->str;
        gboolean handled = handle_line(qmp, qmp->input->str, (gsize)length, error);

        g_string_erase(qmp->input, 0, length);
        if (!handled)
            return FALSE;
    }
    if (qmp->input->len > MAX_LINE)
        return cordon_fail(error, "QEMU sent an overlong message");
    return TRUE;
}

gboolean cordon_qmp_poll(CordonQmp *qmp, int milliseconds, GError **error)
{
    struct pollfd watch = { .fd = qmp->fd, .events = POLLIN };

    if (poll(&watch, 1, qmp->ending != NULL ? 0 : milliseconds) > 0 && !receive(qmp, error))
        return FALSE;
    if (qmp->ending != NULL)
        return cordon_fail(error, "%s", qmp->ending);
    if (qmp->closed)
        return cordon_fail(error, "QEMU ended unexpectedly");
    return TRUE;
}

gboolean cordon_qmp_wait(CordonQmp *qmp, const gboolean *condition, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;

    while (qmp->unanswered > 0 || (condition != NULL && !*condition)) {
        if (g_get_monotonic_time() > deadline)
            return cordon_fail(error, "QEMU did not answer for %d seconds", PATIENCE_SECONDS);
        if (!cordon_qmp_poll(qmp, 1000, error))
            return FALSE;
    }
    return TRUE;
}
