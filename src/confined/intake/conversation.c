/*
 * Each agent has a format of its own, but nearly all are JSON in which the user's turn is an object
 * whose role or type is "user". A file with such a turn is a session, and the first is its title.
 */
#include "intake/conversation.h"

#include "base/error.h"
#include "base/file.h"
#include "intake/parcel.h"
#include "messages/streams.h"

#include <string.h>
#include <unistd.h>

enum {
    READ_MAX = 4 << 20,
    HEAD_SIZE = 1024, /* in which a file may state its id */
};

typedef struct {
    const char *id;
    gboolean found;
    json_t *sessions; /* the latest first */
} Reading;

/* Agents put context of their own in the user's mouth, in tags or under a heading. */
static const char *if_typed(const char *text)
{
    text += strspn(text, " \t\r\n");
    return *text == '\0' || *text == '<' || g_str_has_prefix(text, "# AGENTS.md") ? NULL : text;
}

static const char *find_text(json_t *value)
{
    static const char *const keys[] = { "text", "content", "message", "parts", "data" };
    const char *text = json_is_string(value) ? if_typed(json_string_value(value)) : NULL;

    for (gsize i = 0; text == NULL && i < json_array_size(value); i++)
        text = find_text(json_array_get(value, i));
    for (gsize i = 0; text == NULL && json_is_object(value) && i < G_N_ELEMENTS(keys); i++)
        text = find_text(json_object_get(value, keys[i]));
    return text;
}

static const char *find_prompt(json_t *value)
{
    const char *key, *type = cordon_json_string(value, "type"), *text = NULL;
    json_t *inner;

    if (g_strcmp0(cordon_json_string(value, "role"), "user") == 0 || g_strcmp0(type, "user") == 0 ||
        g_strcmp0(type, "user.message") == 0)
        return find_text(value);
    for (gsize i = 0; text == NULL && i < json_array_size(value); i++)
        text = find_prompt(json_array_get(value, i));
    json_object_foreach (value, key, inner) {
        if (text == NULL)
            text = find_prompt(inner);
    }
    return text;
}

static char *shorten(const char *text)
{
    return g_utf8_make_valid(text, (gssize)MIN(strcspn(text, "\r\n"), CORDON_TITLE_MAX / 3));
}

static char *title_in_json(const char *text, gsize size)
{
    g_autoptr(json_t) value = json_loadb(text, size, JSON_ALLOW_NUL, NULL);
    const char *prompt = value != NULL ? find_prompt(value) : NULL;

    return prompt != NULL ? shorten(prompt) : NULL;
}

static char *find_title(const char *text)
{
    /* Aider writes Markdown. */
    static const char turn[] = "#### ";
    char *title = title_in_json(text, strlen(text));

    for (const char *line = text; title == NULL && *line != '\0';) {
        gsize length = strcspn(line, "\n");

        title = strncmp(line, turn, strlen(turn)) == 0 ? shorten(line + strlen(turn))
                                                       : title_in_json(line, length);
        line += length + (line[length] != '\0');
    }
    return title;
}

/* Returns: (nullable): the first UUID in @path, or else in the head of the file. */
static char *find_id(const char *path, const char *text)
{
    g_autoptr(GRegex) uuid =
        g_regex_new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", G_REGEX_RAW, 0, NULL);
    g_autofree char *both = g_strdup_printf("%s\n%.*s", path, HEAD_SIZE, text);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(uuid, both, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

static void add_session(json_t *sessions, const CordonWireRecord *record, const char *text)
{
    g_autofree char *title = find_title(text), *id = find_id(record->path, text);
    gsize at = 0;

    if (title == NULL)
        return;
    while (at < json_array_size(sessions) &&
           cordon_json_int(json_array_get(sessions, at), "time") > record->mtime)
        at++;
    json_array_insert_new(sessions, at,
                          json_pack("{ss ss sI}", "id", id != NULL ? id : "", "title", title,
                                    "time", (json_int_t)record->mtime));
    json_array_remove(sessions, CORDON_SESSIONS_MAX);
}

static gboolean read_file(const CordonWireRecord *record, int parcel, gpointer data, GError **error)
{
    Reading *reading = data;
    gsize size = MIN(record->size, READ_MAX);
    g_autofree char *text = g_malloc0(size + 1);

    if (cordon_read_full(parcel, text, size) < 0 ||
        lseek(parcel, (off_t)(record->size - size), SEEK_CUR) < 0)
        return cordon_fail_errno(error, "cannot read a conversation");
    if (reading->id != NULL)
        reading->found |= strstr(record->path, reading->id) != NULL ||
                          g_strstr_len(text, HEAD_SIZE, reading->id) != NULL;
    else
        add_session(reading->sessions, record, text);
    return TRUE;
}

gboolean cordon_task_conversation(CordonTask *task, GError **error)
{
    g_autofree char *name = cordon_task_text(task, "name"), *id = cordon_task_text(task, "id");
    Reading reading = { .id = id, .sessions = json_array() };
    gboolean ok =
        cordon_parcel_read(cordon_task_fd(0), name, G_MAXUINT64, read_file, &reading, error);

    json_object_update_new(
        task->result, json_pack("{so sb}", "sessions", reading.sessions, "found", reading.found));
    return ok;
}
