#include "print/print.h"

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/mutex.h"
#include "base/notice.h"
#include "base/text.h"

static void G_GNUC_PRINTF(2, 0) speak(const char *ending, const char *format, va_list args)
{
    g_autofree char *message = g_strdup_vprintf(format, args);
    g_autoptr(GString) line = g_string_new("cordon: ");

    cordon_text_append_escaped(line, message, strlen(message), "\n");
    g_string_append(line, ending);
    cordon_write_all(STDERR_FILENO, line->str, line->len);
}

void cordon_say(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    speak("\n", format, args);
    va_end(args);
}

/* One command may start several machines, to build layers. */
static gboolean is_new(const char *text)
{
    static GMutex lock;
    static GSList *said;
    CORDON_HOLD(&lock);

    if (g_slist_find_custom(said, text, (GCompareFunc)strcmp))
        return FALSE;
    said = g_slist_prepend(said, g_strdup(text));
    return TRUE;
}

#define NOTICES_KEPT 1000

static GMutex notices_lock;
static json_t *notices;

static void keep_notice(const char *text)
{
    CORDON_HOLD(&notices_lock);

    if (notices == NULL)
        notices = json_array();
    if (json_array_size(notices) < NOTICES_KEPT)
        json_array_append_new(notices, cordon_json_from_bytes(text));
}

json_t *cordon_print_take_notices(void)
{
    CORDON_HOLD(&notices_lock);

    return notices != NULL ? g_steal_pointer(&notices) : json_array();
}

static void say_notice(CordonNoticeKind kind, const char *text, gpointer data G_GNUC_UNUSED)
{
    if ((kind == CORDON_NOTICE_WAIT && !isatty(STDERR_FILENO)) ||
        (kind == CORDON_NOTICE_STANDING && !is_new(text)))
        return;
    if (kind != CORDON_NOTICE_WAIT)
        keep_notice(text);
    cordon_say("%s", text);
}

void cordon_print_notices(void)
{
    static const CordonListener printer = { .hear = say_notice, .output = STDERR_FILENO };

    cordon_listen(&printer);
}

gboolean cordon_print_in_color(int fd)
{
    const char *off = g_getenv("NO_COLOR");

    return isatty(fd) && !(off && *off) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

gboolean cordon_confirm(const char *format, ...)
{
    char answer[64] = "";
    va_list args;

    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return FALSE;
    /* Whatever was typed before the question does not answer it. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    va_start(args, format);
    speak(" [y/N] ", format, args);
    va_end(args);
    if (read(STDIN_FILENO, answer, sizeof answer - 1) <= 0)
        return FALSE;
    g_strstrip(answer);
    return g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0;
}

void cordon_json_print(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}
