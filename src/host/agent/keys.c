#include "agent/keys.h"

#include <string.h>

#define PROJECT "{project}"

typedef struct {
    const char *project;
    CordonKeyFunc func;
    gpointer data;
} Visit;

static gboolean matches(const char *pattern, const char *name, const char *project)
{
    return g_str_equal(pattern, PROJECT) ? g_str_equal(name, project)
                                         : g_pattern_match_simple(pattern, name);
}

static void visit_beneath(const Visit *visit, json_t *parent, const char *key, char **patterns);

static gboolean stays(const Visit *visit, json_t *value, const char *key, char **rest)
{
    if (*rest == NULL)
        return visit->func(value, key, visit->data);
    visit_beneath(visit, value, key, rest);
    return TRUE;
}

static void visit_beneath(const Visit *visit, json_t *parent, const char *key, char **patterns)
{
    const char *name;
    json_t *value;
    void *next;

    json_object_foreach_safe (parent, next, name, value) {
        g_autofree char *inner = g_strconcat(key, key[0] != '\0' ? "." : "", name, NULL);

        if (matches(patterns[0], name, visit->project) && !stays(visit, value, inner, patterns + 1))
            json_object_del(parent, name);
    }
    for (gsize i = 0; g_str_equal(patterns[0], "*") && i < json_array_size(parent);) {
        if (stays(visit, json_array_get(parent, i), key, patterns + 1))
            i++;
        else
            json_array_remove(parent, i);
    }
}

void cordon_keys_visit(json_t *settings, const char *pattern, const char *project,
                       CordonKeyFunc func, gpointer data)
{
    g_auto(GStrv) patterns = g_strsplit(pattern, ".", -1);

    if (patterns[0] != NULL)
        visit_beneath(&(Visit){ project, func, data }, settings, "", patterns);
}

void cordon_keys_visit_members(json_t *parent, const char *key, CordonKeyFunc func, gpointer data)
{
    visit_beneath(&(Visit){ NULL, func, data }, parent, key, (char *[]){ "*", NULL });
}

static void pick(json_t *into, json_t *from, char **patterns, const char *project)
{
    const char *name;
    json_t *value;

    json_object_foreach (from, name, value) {
        if (!matches(patterns[0], name, project))
            continue;
        if (patterns[1] == NULL) {
            json_object_set(into, name, value);
        } else if (json_is_object(value)) {
            if (json_object_get(into, name) == NULL)
                json_object_set_new(into, name, json_object());
            pick(json_object_get(into, name), value, patterns + 1, project);
        }
    }
}

json_t *cordon_keys_pick(json_t *settings, json_t *patterns, const char *project)
{
    json_t *picked = json_object(), *pattern;
    gsize i;

    json_array_foreach (patterns, i, pattern) {
        g_auto(GStrv) names = g_strsplit(json_string_value(pattern), ".", -1);

        if (names[0] != NULL)
            pick(picked, settings, names, project);
    }
    return picked;
}

static gboolean lists(const json_t *list, const json_t *item)
{
    for (gsize i = 0; i < json_array_size(list); i++) {
        if (json_equal(json_array_get(list, i), item))
            return TRUE;
    }
    return FALSE;
}

void cordon_keys_merge(json_t *settings, json_t *over, gboolean join)
{
    const char *name;
    json_t *value, *item;
    gsize i;

    json_object_foreach (over, name, value) {
        json_t *old = json_object_get(settings, name);

        if (json_is_object(old) && json_is_object(value)) {
            cordon_keys_merge(old, value, join);
        } else if (join && json_is_array(old) && json_is_array(value)) {
            json_array_foreach (value, i, item) {
                if (!lists(old, item))
                    json_array_append(old, item);
            }
        } else {
            json_object_set(settings, name, value);
        }
    }
}

static gboolean is_same_type(const json_t *a, const json_t *b)
{
    return json_typeof(a) == json_typeof(b) || (json_is_boolean(a) && json_is_boolean(b)) ||
           (json_is_number(a) && json_is_number(b));
}

void cordon_keys_drop_misfits(json_t *over, const json_t *settings)
{
    const char *name;
    json_t *value;
    void *next;

    json_object_foreach_safe (over, next, name, value) {
        const json_t *old = json_object_get(settings, name);

        if (old != NULL && !is_same_type(old, value))
            json_object_del(over, name);
        else if (old != NULL)
            cordon_keys_drop_misfits(value, old);
    }
}
