#include "serve/chore.h"

#include "serve/bounds.h"
#include "serve/fault.h"
#include "serve/fields.h"
#include "wire/boot.h"
#include "wire/service.h"

#include <string.h>

#define METADATA_HEADER "x-metadata-"
#define FIELDS(...) ((const CordonField[]){ __VA_ARGS__, { NULL } })

enum {
    FILE_METADATA_MAX = 3 * 1024, /* ext4 keeps a file's attributes in one block */
    FILE_METADATA_NAME_MAX = 246,
    ARGUMENTS_MAX = 4096
};

static const CordonField selector[] = { { "pid", CORDON_FIELD_NUMBER, 1, G_MAXINT32 }, { NULL } };
static const CordonField size_fields[] = { { "rows", CORDON_FIELD_NUMBER, 0, G_MAXUINT16 },
                                           { "cols", CORDON_FIELD_NUMBER, 0, G_MAXUINT16 },
                                           { NULL } };
static const CordonField terminal[] = { { "size", CORDON_FIELD_OBJECT, .fields = size_fields },
                                        { NULL } };
static const CordonField input[] = { { "stdin" }, { "pty" }, { NULL } };
static const CordonField config[] = { { "cmd" },
                                      { "cwd" },
                                      { "args", CORDON_FIELD_LIST, .most = ARGUMENTS_MAX },
                                      { "envs", CORDON_FIELD_MAP, .most = CORDON_SERVE_WORDS / 2 },
                                      { NULL } };
static const CordonField nothing[] = { { NULL } };
/* A guest has no network mounts of cordon's making, and inotify watches any that it can. */
static const CordonField watch[] = { { "path" },
                                     { "recursive", CORDON_FIELD_SWITCH },
                                     { "includeEntry", CORDON_FIELD_SWITCH },
                                     { "allowNetworkMounts", CORDON_FIELD_SWITCH },
                                     { NULL } };

/* clang-format off */
#define PROCESS { "process", CORDON_FIELD_OBJECT, .fields = selector }
#define TERMINAL { "pty", CORDON_FIELD_OBJECT, .fields = terminal }
#define INPUT { "input", CORDON_FIELD_OBJECT, .fields = input }
/* clang-format on */

static CordonChore *chore_new(CordonSandboxVerb verb)
{
    CordonChore *chore = g_new0(CordonChore, 1);

    chore->order.verb = verb;
    return chore;
}

void cordon_chore_free(CordonChore *chore)
{
    g_free((char *)chore->order.path);
    g_free((char *)chore->order.text);
    g_strfreev((char **)chore->order.words);
    json_decref(chore->variables);
    g_clear_pointer(&chore->input, g_bytes_unref);
    g_free(chore);
}

char *cordon_chore_resolve(const CordonChore *chore, const char *path, GError **error)
{
    const char *home = chore->order.flags & CORDON_SANDBOX_ROOT ? "/root" : CORDON_GUEST_HOME;
    const char *given = path != NULL ? path : "";
    gboolean tilde = g_str_equal(given, "~") || g_str_has_prefix(given, "~/");
    g_autofree char *whole = g_build_filename("/", *given == '/' ? "" : home, given + tilde, NULL);

    if (strlen(whole) > CORDON_PATH_MAX) {
        cordon_refuse(error, CORDON_FAULT_INVALID, "a path is over %d bytes", CORDON_PATH_MAX);
        return NULL;
    }
    return g_canonicalize_filename(whole, "/");
}

static gboolean read_user(CordonChore *chore, const char *user, GError **error)
{
    if (g_strcmp0(user, "root") == 0)
        chore->order.flags |= CORDON_SANDBOX_ROOT;
    else if (user != NULL && *user != '\0' && !g_str_equal(user, CORDON_GUEST_USER))
        return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                             "cordon serve does not support the user \"%.80s\"; use "
                             "\"" CORDON_GUEST_USER "\" or \"root\"",
                             user);
    return TRUE;
}

/* GLib's decoder passes over what is not base64, which would drop a client's bytes. */
static GBytes *decode(const char *text, GError **error)
{
    gsize length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/-_"), size = 0;
    gsize padding = (4 - length % 4) % 4;

    if (padding == 3 || (text[length] != '\0' && !g_str_equal(text + length, &"=="[2 - padding]))) {
        cordon_refuse(error, CORDON_FAULT_INVALID, "a value is not in base64");
        return NULL;
    }
    char *bytes = g_strdup_printf("%.*s%.*s", (int)length, text, (int)padding, "==");
    g_strdelimit(g_strdelimit(bytes, "-", '+'), "_", '/');
    if (length > 0)
        g_base64_decode_inplace(bytes, &size);
    return g_bytes_new_take(bytes, size);
}

/* The clients name the user as HTTP's Basic scheme does, with no password. */
static gboolean read_authorization(CordonChore *chore, const CordonCall *call, GError **error)
{
    const char *header = cordon_call_header(call, "authorization");

    if (header == NULL || g_ascii_strncasecmp(header, "Basic ", strlen("Basic ")) != 0)
        return TRUE;

    g_autoptr(GBytes) pair = decode(header + strlen("Basic "), error);
    if (pair == NULL)
        return FALSE;
    gsize size = g_bytes_get_size(pair);
    g_autofree char *user = g_strndup(size > 0 ? g_bytes_get_data(pair, NULL) : "", size);
    user[strcspn(user, ":")] = '\0';
    return read_user(chore, user, error);
}

static gboolean read_pid(CordonChore *chore, const json_t *body, GError **error)
{
    chore->order.pid = (guint32)cordon_json_int(json_object_get(body, "process"), "pid");
    return chore->order.pid != 0 || cordon_refuse(error, CORDON_FAULT_INVALID, "pid is missing");
}

static void read_terminal(CordonChore *chore, const json_t *body)
{
    const json_t *size = json_object_get(json_object_get(body, "pty"), "size");

    chore->order.flags |= json_object_get(body, "pty") != NULL ? CORDON_SANDBOX_TERMINAL : 0;
    chore->order.rows = (guint32)cordon_json_int(size, "rows");
    chore->order.columns = (guint32)cordon_json_int(size, "cols");
}

static gboolean read_words(CordonChore *chore, const json_t *process, GError **error)
{
    const json_t *arguments = json_object_get(process, "args");
    gsize count = json_array_size(arguments) + 1, total = 0;
    char **words = g_new0(char *, count + 1);

    chore->order.words = (const char *const *)words;
    for (gsize i = 0; i < count; i++) {
        const json_t *word =
            i == 0 ? json_object_get(process, "cmd") : json_array_get(arguments, i - 1);

        total += json_string_length(word);
        if (i == 0 && total == 0)
            return cordon_refuse(error, CORDON_FAULT_INVALID, "cmd is missing");
        if (json_string_length(word) > CORDON_SERVE_WORD || total > CORDON_SERVE_WORDS / 2)
            return cordon_refuse(error, CORDON_FAULT_INVALID,
                                 "the command is over 128 KiB; write it to a file, and run that");
        words[i] = g_strdup(json_string_value(word));
    }
    return TRUE;
}

static gboolean read_start(CordonChore *chore, const json_t *body, GError **error)
{
    const json_t *process = json_object_get(body, "process");

    read_terminal(chore, body);
    chore->order.flags |= json_is_false(json_object_get(body, "stdin")) ? 0 : CORDON_SANDBOX_STDIN;
    chore->variables = json_incref(json_object_get(process, "envs"));
    if (!read_words(chore, process, error) ||
        !cordon_fields_check_variables(chore->variables, error))
        return FALSE;

    g_autoptr(GString) text = g_string_new(NULL);
    g_string_set_size(text, json_dumpb(process, NULL, 0, JSON_COMPACT));
    json_dumpb(process, text->str, text->len, JSON_COMPACT);
    chore->order.text = g_string_free(g_steal_pointer(&text), FALSE);
    chore->order.path = cordon_chore_resolve(chore, cordon_json_string(process, "cwd"), error);
    return chore->order.path != NULL;
}

static gboolean read_resize(CordonChore *chore, const json_t *body, GError **error)
{
    read_terminal(chore, body);
    return read_pid(chore, body, error);
}

/* The numbers are Linux's. */
static gboolean read_signal(CordonChore *chore, const json_t *body, GError **error)
{
    const char *name = cordon_json_string(body, "signal");

    chore->order.number = g_strcmp0(name, "SIGNAL_SIGKILL") == 0   ? 9
                          : g_strcmp0(name, "SIGNAL_SIGTERM") == 0 ? 15
                                                                   : 0;
    if (chore->order.number == 0)
        return cordon_refuse(error, CORDON_FAULT_INVALID,
                             "signal must be SIGNAL_SIGTERM or SIGNAL_SIGKILL");
    return read_pid(chore, body, error);
}

static gboolean read_bytes(CordonChore *chore, const json_t *body, GError **error)
{
    const json_t *given = json_object_get(body, "input");
    const char *piped = cordon_json_string(given, "stdin"),
               *typed = cordon_json_string(given, "pty");

    if (piped != NULL && typed != NULL)
        return cordon_refuse(error, CORDON_FAULT_INVALID, "give stdin or pty, not both");
    chore->input = decode(piped != NULL ? piped : typed != NULL ? typed : "", error);
    return chore->input != NULL;
}

static gboolean read_input(CordonChore *chore, const json_t *body, GError **error)
{
    return read_pid(chore, body, error) && read_bytes(chore, body, error);
}

static gboolean read_path(CordonChore *chore, const json_t *body, GError **error)
{
    chore->order.number = (guint64)MAX(cordon_json_int(body, "depth"), 1);
    chore->order.flags |= (cordon_json_bool(body, "recursive") ? CORDON_SANDBOX_RECURSIVE : 0) |
                          (cordon_json_bool(body, "includeEntry") ? CORDON_SANDBOX_ENTRIES : 0);
    chore->order.path = cordon_chore_resolve(chore, cordon_json_string(body, "path"), error);
    return chore->order.path != NULL;
}

/* An empty path means the home folder, which nobody means to remove or move. */
static char *resolve_named(const CordonChore *chore, const json_t *body, const char *key,
                           GError **error)
{
    if (json_string_length(json_object_get(body, key)) > 0)
        return cordon_chore_resolve(chore, cordon_json_string(body, key), error);
    cordon_refuse(error, CORDON_FAULT_INVALID, "%s is missing", key);
    return NULL;
}

static gboolean read_remove(CordonChore *chore, const json_t *body, GError **error)
{
    return (chore->order.path = resolve_named(chore, body, "path", error)) != NULL;
}

static gboolean read_move(CordonChore *chore, const json_t *body, GError **error)
{
    return (chore->order.path = resolve_named(chore, body, "source", error)) != NULL &&
           (chore->order.text = resolve_named(chore, body, "destination", error)) != NULL;
}

static gboolean read_watcher(CordonChore *chore, const json_t *body, GError **error)
{
    const char *name = cordon_json_string(body, "watcherId");
    guint64 number;

    if (name == NULL || !g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT32, &number, NULL))
        return cordon_refuse(error, CORDON_FAULT_NOT_FOUND, "watcher not found");
    chore->order.pid = (guint32)number;
    return TRUE;
}

typedef struct {
    const char *path;
    CordonSandboxVerb verb;
    gboolean streamed;
    const CordonField *fields;
    gboolean (*read)(CordonChore *chore, const json_t *body, GError **error); /* nullable */
} Procedure;

#define OF_PROCESS "/process.Process/"
#define OF_FILES "/filesystem.Filesystem/"

static const Procedure procedures[] = {
    { OF_PROCESS "Start", CORDON_VERB_START, TRUE,
      FIELDS({ "process", CORDON_FIELD_OBJECT, .fields = config }, TERMINAL,
             { "stdin", CORDON_FIELD_SWITCH }),
      read_start },
    { OF_PROCESS "List", CORDON_VERB_LIST, FALSE, nothing, NULL },
    { OF_PROCESS "Connect", CORDON_VERB_CONNECT, TRUE, FIELDS(PROCESS), read_pid },
    { OF_PROCESS "Update", CORDON_VERB_RESIZE, FALSE, FIELDS(PROCESS, TERMINAL), read_resize },
    { OF_PROCESS "SendSignal", CORDON_VERB_SIGNAL, FALSE, FIELDS(PROCESS, { "signal" }),
      read_signal },
    { OF_PROCESS "SendInput", CORDON_VERB_INPUT, FALSE, FIELDS(PROCESS, INPUT), read_input },
    { OF_PROCESS "StreamInput", CORDON_VERB_INPUT, TRUE, nothing, NULL },
    { OF_PROCESS "CloseStdin", CORDON_VERB_CLOSE_INPUT, FALSE, FIELDS(PROCESS), read_pid },
    { OF_FILES "Stat", CORDON_VERB_STAT, FALSE, FIELDS({ "path" }), read_path },
    { OF_FILES "ListDir", CORDON_VERB_LIST_FOLDER, FALSE,
      FIELDS({ "path" }, { "depth", CORDON_FIELD_NUMBER, 0, G_MAXUINT32 }), read_path },
    { OF_FILES "MakeDir", CORDON_VERB_MAKE_FOLDER, FALSE, FIELDS({ "path" }), read_path },
    { OF_FILES "Move", CORDON_VERB_MOVE, FALSE, FIELDS({ "source" }, { "destination" }),
      read_move },
    { OF_FILES "Remove", CORDON_VERB_REMOVE, FALSE, FIELDS({ "path" }), read_remove },
    { OF_FILES "WatchDir", CORDON_VERB_WATCH, TRUE, watch, read_path },
    { OF_FILES "CreateWatcher", CORDON_VERB_MAKE_WATCHER, FALSE, watch, read_path },
    { OF_FILES "GetWatcherEvents", CORDON_VERB_ASK_WATCHER, FALSE, FIELDS({ "watcherId" }),
      read_watcher },
    { OF_FILES "RemoveWatcher", CORDON_VERB_END_WATCHER, FALSE, FIELDS({ "watcherId" }),
      read_watcher },
};

static const Procedure *find_procedure(const CordonCall *call)
{
    for (gsize i = 0; i < G_N_ELEMENTS(procedures); i++) {
        if (cordon_call_is(call, "POST", procedures[i].path))
            return &procedures[i];
    }
    return NULL;
}

gboolean cordon_chore_is_streamed(const CordonCall *call)
{
    return cordon_call_is_rpc(call) && cordon_call_has_type(call, "application/connect+json");
}

gboolean cordon_chore_check_rpc(const CordonCall *call, GError **error)
{
    const Procedure *procedure = find_procedure(call);

    if (procedure == NULL)
        return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                             "cordon serve does not support %.20s %.200s", call->method,
                             call->path);

    const char *type = procedure->streamed ? "application/connect+json" : "application/json";
    return cordon_call_has_type(call, type) ||
           cordon_refuse(error, CORDON_FAULT_UNSUPPORTED, "cordon serve takes %s only as %s",
                         call->path, type);
}

static gboolean read_timeout(CordonChore *chore, const CordonCall *call, GError **error)
{
    const guint64 most = G_GUINT64_CONSTANT(9999999999); /* the protocol's ten digits */
    const char *text = cordon_call_header(call, "connect-timeout-ms");
    guint64 ms = 0;

    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 0, most, &ms, NULL))
        return cordon_refuse(error, CORDON_FAULT_INVALID,
                             "a time-out must be a whole number of milliseconds, of ten digits at "
                             "most; 0 sets none");
    chore->order.number = ms;
    return TRUE;
}

CordonChore *cordon_chore_from_rpc(const CordonCall *call, const void *message, gsize size,
                                   GError **error)
{
    if (!cordon_chore_check_rpc(call, error))
        return NULL;

    const Procedure *procedure = find_procedure(call);
    g_autoptr(CordonChore) chore = chore_new(procedure->verb);
    g_autoptr(json_t) body = cordon_fields_read(message, size, procedure->fields, error);

    return body != NULL && read_authorization(chore, call, error) &&
                   (procedure->verb != CORDON_VERB_START || read_timeout(chore, call, error)) &&
                   (procedure->read == NULL || procedure->read(chore, body, error))
               ? g_steal_pointer(&chore)
               : NULL;
}

CordonChore *cordon_chore_from_input(const void *message, gsize size, GError **error)
{
    g_autoptr(CordonChore) chore = chore_new(CORDON_VERB_INPUT);
    g_autoptr(json_t) body =
        cordon_fields_read(message, size,
                           FIELDS({ "start", CORDON_FIELD_OBJECT, .fields = FIELDS(PROCESS) },
                                  { "data", CORDON_FIELD_OBJECT, .fields = FIELDS(INPUT) }),
                           error);
    const json_t *start = json_object_get(body, "start");

    return body != NULL && (start == NULL || read_pid(chore, start, error)) &&
                   read_bytes(chore, json_object_get(body, "data"), error)
               ? g_steal_pointer(&chore)
               : NULL;
}

static gboolean read_metadata(CordonChore *chore, const CordonCall *call, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    GHashTableIter headers;
    gpointer header, value;
    gsize total = 0;

    for (g_hash_table_iter_init(&headers, call->headers);
         g_hash_table_iter_next(&headers, &header, &value);) {
        if (!g_str_has_prefix(header, METADATA_HEADER))
            continue;

        const char *name = (char *)header + strlen(METADATA_HEADER);
        total += strlen(header) + strlen(value);
        if (*name == '\0' || strlen(name) > FILE_METADATA_NAME_MAX || total > FILE_METADATA_MAX)
            return cordon_refuse(error, CORDON_FAULT_INVALID,
                                 "a file's metadata is limited to 3 KiB, and a name to %d bytes",
                                 FILE_METADATA_NAME_MAX);
        g_strv_builder_add_many(words, name, value, NULL);
    }
    chore->order.words = (const char *const *)g_strv_builder_end(words);
    return TRUE;
}

CordonChore *cordon_chore_for_files(const CordonCall *call, GError **error)
{
    gboolean reads = g_str_equal(call->method, "GET");
    g_autoptr(CordonChore) chore = chore_new(reads ? CORDON_VERB_READ : CORDON_VERB_WRITE);
    const char *path = cordon_call_query(call, "path");

    if (!read_user(chore, cordon_call_query(call, "username"), error) ||
        (!reads && !read_metadata(chore, call, error)))
        return NULL;
    if (path != NULL && *path != '\0')
        chore->order.path = cordon_chore_resolve(chore, path, error);
    else if (!reads && cordon_call_has_type(call, "multipart/form-data"))
        chore->order.path = g_strdup("");
    else
        cordon_refuse(error, CORDON_FAULT_INVALID, "path is missing");
    return chore->order.path != NULL ? g_steal_pointer(&chore) : NULL;
}

gboolean cordon_chore_find_envelope(const guint8 *bytes, gsize count, gssize *size, GError **error)
{
    guint32 length;

    *size = -1;
    if (count < CORDON_ENVELOPE_HEADER)
        return TRUE;
    memcpy(&length, bytes + 1, sizeof length);
    length = GUINT32_FROM_BE(length);
    if (bytes[0] != 0)
        return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                             "cordon serve takes only plain messages in Connect's envelopes");
    if (length > CORDON_SERVE_BODY)
        return cordon_refuse(error, CORDON_FAULT_TOO_LARGE, "a message is over 8 MiB");
    if (count - CORDON_ENVELOPE_HEADER >= length)
        *size = (gssize)length;
    return TRUE;
}
