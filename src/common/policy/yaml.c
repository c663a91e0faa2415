/*
 * Built on libyaml's events rather than its document loader, which accepts repeated keys and
 * follows nesting and aliases without bound. A stranger's repository supplies these bytes.
 */
#include "policy/yaml.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <yaml.h>

enum {
    SIZE_LIMIT = 256 << 10,
    DEPTH_LIMIT = 16,
    /* What all the aliases of a file may stand for. */
    ALIAS_NODES_LIMIT = 10000,
    ALIAS_SIZE_LIMIT = 1 << 20
};

#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    char *file;
    const char *bytes;
    gsize size;
    GHashTable *anchors; /* name -> CordonYaml, once it is complete: no alias can form a cycle */
    GPtrArray *merged;   /* owns the values of merge keys, which anchors may point into */
    gsize alias_nodes, alias_size;
} Loader;

void cordon_yaml_free(CordonYaml *node)
{
    if (node->key)
        cordon_yaml_free(node->key);
    g_ptr_array_unref(node->items);
    g_ref_string_release(node->file);
    g_free(node->text);
    g_free(node);
}

char *cordon_yaml_place(const CordonYaml *node)
{
    g_autofree char *file = cordon_text_escape(node->file);

    if (node->line == 0)
        return g_steal_pointer(&file);
    return g_strdup_printf("%s:%u:%u", file, node->line, node->column);
}

gboolean cordon_yaml_locate(const CordonYaml *node, GError **error)
{
    g_autofree char *place = cordon_yaml_place(node);

    if (node->line > 0)
        g_prefix_error(error, "%s: ", place);
    return FALSE;
}

gboolean cordon_yaml_fail(const CordonYaml *node, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = cordon_text_escape(message);
    cordon_fail(error, "%s", shown);
    return cordon_yaml_locate(node, error);
}

static CordonYaml *node_new(const Loader *loader, yaml_mark_t mark)
{
    CordonYaml *node = g_new0(CordonYaml, 1);

    node->items = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_yaml_free);
    node->file = g_ref_string_acquire(loader->file);
    node->line = (guint)mark.line + 1;
    node->column = (guint)mark.column + 1;
    return node;
}

/* Decoding errors come with a byte offset and no mark. */
static yaml_mark_t problem_mark(const Loader *loader)
{
    yaml_mark_t mark = { 0 };

    if (loader->parser.error != YAML_READER_ERROR)
        return loader->parser.problem_mark;
    for (gsize i = 0; i < MIN(loader->parser.problem_offset, loader->size); i++) {
        mark.line += loader->bytes[i] == '\n';
        mark.column = loader->bytes[i] == '\n' ? 0 : mark.column + 1;
    }
    return mark;
}

static gboolean holds(const Loader *loader, const char *text)
{
    return memmem(loader->bytes, loader->size, text, strlen(text)) != NULL;
}

static const char *problem_hint(const Loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;

    if (parser->error == YAML_READER_ERROR)
        return "; save the file as UTF-8 text";
    if (holds(loader, NO_BREAK_SPACE))
        return "; the file holds a no-break space, which YAML does not take for a space";
    if (holds(loader, "```"))
        return "; remove the ``` lines";
    if (parser->context && strstr(parser->context, "alias"))
        return "; put quotes around a value that starts with *";
    if (parser->context && strstr(parser->context, "parsing a quoted scalar"))
        return "; a backslash starts an escape between double quotes, and paths are written with /";
    if (parser->problem && strstr(parser->problem, "cannot start any token"))
        return "; put quotes around a value that starts with @, and indent with spaces";
    return "";
}

static gboolean advance(Loader *loader, GError **error)
{
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return TRUE;

    g_autoptr(CordonYaml) where = node_new(loader, problem_mark(loader));
    return cordon_yaml_fail(where, error, "%s%s",
                            loader->parser.problem ? loader->parser.problem : "not YAML",
                            problem_hint(loader));
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return (const char *)event->data.mapping_start.anchor;
}

static gboolean has_tag(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return event->data.scalar.tag != NULL;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return event->data.sequence_start.tag != NULL;
    return event->data.mapping_start.tag != NULL;
}

static gboolean is_joined(const yaml_event_t *event)
{
    yaml_scalar_style_t style = event->data.scalar.style;
    /* A block's marks take in the line of its sign, and the end of its last line. */
    gsize margin = style == YAML_FOLDED_SCALAR_STYLE ? 1 + (event->end_mark.column == 0) : 0;

    return style != YAML_LITERAL_SCALAR_STYLE &&
           event->end_mark.line > event->start_mark.line + margin &&
           strpbrk((const char *)event->data.scalar.value, margin ? " " : " \n");
}

static gboolean read_scalar(const yaml_event_t *event, CordonYaml *node, GError **error)
{
    static const char *const nothing[] = { "", "~", "null", NULL };
    const char *text = (const char *)event->data.scalar.value;
    gboolean plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

    if (strlen(text) != event->data.scalar.length)
        return cordon_yaml_fail(node, error, "a value cannot hold a NUL");
    /* Both are valid YAML, and would turn a list of paths to hide into one that matches nothing. */
    if (plain && strstr(text, NO_BREAK_SPACE))
        return cordon_yaml_fail(node, error, "this holds a no-break space; retype or quote it");
    if (plain && event->end_mark.line > event->start_mark.line && strstr(text, " - "))
        return cordon_yaml_fail(node, error,
                                "the next line continues this value; line up the "
                                "dashes of a list");
    if (!plain || !g_strv_contains(nothing, text)) {
        node->kind = CORDON_YAML_TEXT;
        node->text = g_strdup(text);
        node->block = event->data.scalar.style == YAML_LITERAL_SCALAR_STYLE ||
                      event->data.scalar.style == YAML_FOLDED_SCALAR_STYLE;
        node->joined = is_joined(event);
    }
    return TRUE;
}

/* Returns: a copy without the key, or NULL once aliases stand for too much. */
static CordonYaml *copy_node(Loader *loader, const CordonYaml *from, guint depth)
{
    loader->alias_size += from->text ? strlen(from->text) : 0;
    if (depth > DEPTH_LIMIT || ++loader->alias_nodes > ALIAS_NODES_LIMIT ||
        loader->alias_size > ALIAS_SIZE_LIMIT)
        return NULL;

    g_autoptr(CordonYaml) node =
        node_new(loader, (yaml_mark_t){ .line = from->line - 1, .column = from->column - 1 });
    node->kind = from->kind;
    node->text = g_strdup(from->text);
    node->block = from->block;
    node->joined = from->joined;
    for (guint i = 0; i < from->items->len; i++) {
        const CordonYaml *item = from->items->pdata[i];
        CordonYaml *copy = copy_node(loader, item, depth + 1);

        if (!copy)
            return NULL;
        g_ptr_array_add(node->items, copy);
        if (item->key && !(copy->key = copy_node(loader, item->key, depth + 1)))
            return NULL;
    }
    return g_steal_pointer(&node);
}

static gboolean fail_too_large(const CordonYaml *where, GError **error)
{
    return cordon_yaml_fail(where, error,
                            "aliases may stand for %d values and %d MiB in all, nested %d deep; "
                            "use fewer",
                            ALIAS_NODES_LIMIT, ALIAS_SIZE_LIMIT >> 20, DEPTH_LIMIT);
}

static CordonYaml *read_alias(Loader *loader, guint depth, GError **error)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    g_autoptr(CordonYaml) where = node_new(loader, loader->event.start_mark);
    CordonYaml *original = g_hash_table_lookup(loader->anchors, name);

    if (!original) {
        cordon_yaml_fail(where, error,
                         "no value above has the anchor &%s; put quotes around a value that "
                         "starts with *",
                         name);
        return NULL;
    }
    original->aliased = TRUE;

    CordonYaml *copy = copy_node(loader, original, depth);
    if (!copy)
        fail_too_large(where, error);
    return copy;
}

/* Gives @map those keys of @from, a map or a list of maps, that are not in @seen. */
static gboolean merge(Loader *loader, CordonYaml *map, GHashTable *seen, const CordonYaml *from,
                      guint depth, GError **error)
{
    if (from->kind != CORDON_YAML_MAP && from->kind != CORDON_YAML_LIST)
        return cordon_yaml_fail(from, error, "<< takes a map, or a list of maps");
    for (guint i = 0; i < from->items->len; i++) {
        const CordonYaml *item = from->items->pdata[i];

        if (!item->key && !merge(loader, map, seen, item, depth, error))
            return FALSE;
        if (!item->key || g_hash_table_contains(seen, item->key->text))
            continue;

        g_autoptr(CordonYaml) copy = copy_node(loader, item, depth + 1);
        if (!copy || !(copy->key = copy_node(loader, item->key, depth + 1)))
            return fail_too_large(map, error);
        g_hash_table_add(seen, copy->key->text);
        g_ptr_array_add(map->items, g_steal_pointer(&copy));
    }
    return TRUE;
}

static CordonYaml *read_node(Loader *loader, guint depth, GError **error);

static gboolean read_list(Loader *loader, CordonYaml *list, guint depth, GError **error)
{
    list->kind = CORDON_YAML_LIST;
    while (advance(loader, error)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return TRUE;

        CordonYaml *item = read_node(loader, depth + 1, error);
        if (!item)
            break;
        g_ptr_array_add(list->items, item);
    }
    return FALSE;
}

static gboolean read_map(Loader *loader, CordonYaml *map, guint depth, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(cordon_hash_string, g_str_equal);
    const CordonYaml *defaults = NULL;

    map->kind = CORDON_YAML_MAP;
    while (advance(loader, error)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return !defaults || merge(loader, map, seen, defaults, depth, error);

        g_autoptr(CordonYaml) key = read_node(loader, depth + 1, error);
        if (!key)
            break;
        if (key->kind != CORDON_YAML_TEXT)
            return cordon_yaml_fail(key, error, "a key must be text");
        if (!g_hash_table_add(seen, key->text))
            return cordon_yaml_fail(key, error, "\"%s\" appears twice; merge the two", key->text);

        CordonYaml *value = advance(loader, error) ? read_node(loader, depth + 1, error) : NULL;
        if (!value)
            break;
        value->key = g_steal_pointer(&key);
        if (g_str_equal(value->key->text, "<<"))
            defaults = value;
        g_ptr_array_add(value == defaults ? loader->merged : map->items, value);
    }
    return FALSE;
}

/* Reads the node that starts at the current event. */
static CordonYaml *read_node(Loader *loader, guint depth, GError **error)
{
    if (loader->event.type == YAML_ALIAS_EVENT)
        return read_alias(loader, depth, error);

    g_autoptr(CordonYaml) node = node_new(loader, loader->event.start_mark);
    g_autofree char *anchor = g_strdup(anchor_of(&loader->event));
    gboolean ok;

    if (depth > DEPTH_LIMIT)
        ok = cordon_yaml_fail(node, error, "nested more than %d deep", DEPTH_LIMIT);
    else if (has_tag(&loader->event))
        ok = cordon_yaml_fail(node, error,
                              "tags are not supported; put quotes around a value that starts "
                              "with !");
    else if (loader->event.type == YAML_SCALAR_EVENT)
        ok = read_scalar(&loader->event, node, error);
    else if (loader->event.type == YAML_SEQUENCE_START_EVENT)
        ok = read_list(loader, node, depth, error);
    else
        ok = read_map(loader, node, depth, error);
    if (ok && anchor && node->kind == CORDON_YAML_NULL)
        ok = cordon_yaml_fail(node, error,
                              "this anchor has no value; put quotes around a value that starts "
                              "with &");
    if (ok && anchor)
        g_hash_table_insert(loader->anchors, g_steal_pointer(&anchor), node);
    return ok ? g_steal_pointer(&node) : NULL;
}

/* Steps over a start or end event, which carries nothing. */
static gboolean skip(Loader *loader, GError **error)
{
    return advance(loader, error) ? advance(loader, error) : FALSE;
}

static CordonYaml *read_stream(Loader *loader, GError **error)
{
    if (!skip(loader, error))
        return NULL;
    if (loader->event.type == YAML_STREAM_END_EVENT)
        return node_new(loader, (yaml_mark_t){ 0 });

    g_autoptr(CordonYaml) root = advance(loader, error) ? read_node(loader, 0, error) : NULL;
    if (!root || !skip(loader, error))
        return NULL;
    if (loader->event.type != YAML_STREAM_END_EVENT) {
        g_autoptr(CordonYaml) where = node_new(loader, loader->event.start_mark);
        cordon_yaml_fail(where, error, "a second document starts here; remove the ---");
        return NULL;
    }
    return g_steal_pointer(&root);
}

CordonYaml *cordon_yaml_parse(const char *file, const char *bytes, gsize size, GError **error)
{
    Loader loader = { .bytes = bytes ? bytes : "", .size = size };

    if (!yaml_parser_initialize(&loader.parser))
        g_error("out of memory");
    loader.file = g_ref_string_new(file);
    loader.anchors = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    loader.merged = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_yaml_free);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)loader.bytes, size);

    CordonYaml *root = read_stream(&loader, error);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    g_hash_table_unref(loader.anchors);
    g_ptr_array_unref(loader.merged);
    g_ref_string_release(loader.file);
    return root;
}

GBytes *cordon_yaml_read(const char *path, gboolean follow_link, GError **error)
{
    g_autofree char *shown = cordon_text_escape(path);
    /* Opening a FIFO would otherwise wait for ever. */
    cordon_autofd int fd =
        open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (follow_link ? 0 : O_NOFOLLOW));
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0) {
        int saved = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(saved), "cannot read %s: %s",
                    shown, saved == ELOOP ? "it is a symbolic link" : g_strerror(saved));
        return NULL;
    }
    if (!S_ISREG(status.st_mode) || status.st_size > SIZE_LIMIT) {
        cordon_fail(error, "%s must be a regular file of at most %d KiB", shown, SIZE_LIMIT >> 10);
        return NULL;
    }

    GBytes *bytes = cordon_read_all(fd, SIZE_LIMIT);
    if (!bytes)
        cordon_fail_errno(error, "cannot read %s", shown);
    return bytes;
}

CordonYaml *cordon_yaml_load(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = cordon_yaml_read(path, TRUE, error);

    if (!bytes)
        return NULL;
    return cordon_yaml_parse(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

const CordonYaml *cordon_yaml_get(const CordonYaml *map, const char *key)
{
    for (guint i = 0; map && map->kind == CORDON_YAML_MAP && i < map->items->len; i++) {
        const CordonYaml *value = map->items->pdata[i];

        if (g_str_equal(value->key->text, key))
            return value;
    }
    return NULL;
}

const char *cordon_yaml_get_text(const CordonYaml *map, const char *key)
{
    const CordonYaml *value = cordon_yaml_get(map, key);

    return value ? value->text : NULL;
}

char **cordon_yaml_to_strv(const CordonYaml *node, GError **error)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();

    if (node && node->text)
        g_strv_builder_add(texts, node->text);
    for (guint i = 0; node && i < node->items->len; i++) {
        const CordonYaml *item = node->items->pdata[i];

        if (item->key || !item->text) {
            cordon_yaml_fail(item, error,
                             "expected a list of text; put quotes around a value "
                             "that holds \": \"");
            return NULL;
        }
        g_strv_builder_add(texts, item->text);
    }
    return g_strv_builder_end(texts);
}

gboolean cordon_yaml_check_keys(const CordonYaml *map, const char *const *known, GError **error)
{
    if (map->kind != CORDON_YAML_MAP && map->kind != CORDON_YAML_NULL)
        return cordon_yaml_fail(map, error,
                                "expected \"key: value\" lines, with a space after "
                                "the colon");
    for (guint i = 0; i < map->items->len; i++) {
        const CordonYaml *value = map->items->pdata[i], *key = value->key;

        if (g_strv_contains(known, key->text) || g_str_has_prefix(key->text, "x-"))
            continue;

        g_autofree char *lower = g_ascii_strdown(key->text, MIN((gssize)strlen(key->text), 64));
        const char *nearest = cordon_text_nearest(lower, known);
        if (nearest && value->aliased)
            return cordon_yaml_fail(key, error,
                                    "unknown key \"%s\"; write \"%s\", or \"x-%s\" if it only "
                                    "carries an anchor",
                                    key->text, nearest, key->text);
        if (nearest)
            return cordon_yaml_fail(key, error, "unknown key \"%s\"; did you mean \"%s\"?",
                                    key->text, nearest);
        if (!value->aliased)
            return cordon_yaml_fail(key, error, "unknown key \"%s\"", key->text);
    }
    return TRUE;
}
