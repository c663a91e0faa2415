#include "serve/fields.h"

#include "serve/bounds.h"
#include "serve/fault.h"

#include <string.h>

enum {
    VARIABLES_MAX = 1024
};

static gboolean check_object(json_t *object, const CordonField *fields, GError **error);

static gboolean expect(gboolean holds, const CordonField *field, const char *what, GError **error)
{
    return holds || cordon_refuse(error, CORDON_FAULT_INVALID, "%s must be %s", field->name, what);
}

static gboolean check_number(const json_t *value, const CordonField *field, GError **error)
{
    g_autofree char *what = g_strdup_printf(
        "a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, field->least, field->most);
    double number = json_number_value(value);

    return expect(json_is_integer(value) && number >= (double)field->least &&
                      number <= (double)field->most,
                  field, what, error);
}

static gboolean check_list(const json_t *list, const CordonField *field, GError **error)
{
    g_autofree char *what =
        g_strdup_printf("a list of at most %" G_GINT64_FORMAT " strings", field->most);
    gboolean sound = json_is_array(list) && json_array_size(list) <= (gsize)field->most;

    for (gsize i = 0; i < json_array_size(list); i++)
        sound &= json_is_string(json_array_get(list, i));
    return expect(sound, field, what, error);
}

static gboolean check_map(json_t *map, const CordonField *field, GError **error)
{
    g_autofree char *what = g_strdup_printf(
        "an object of strings, of at most %" G_GINT64_FORMAT " KiB", field->most / 1024);
    gboolean sound = json_is_object(map);
    gsize size = 0;
    const char *name;
    json_t *value;

    json_object_foreach (map, name, value) {
        sound &= json_is_string(value);
        size += strlen(name) + json_string_length(value) + 2;
    }
    return expect(sound && size <= (gsize)field->most, field, what, error);
}

static gboolean refuse_option(const char *name, GError **error)
{
    return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                         "cordon serve does not support the option %.80s", name);
}

static gboolean check_value(json_t *value, const CordonField *field, GError **error)
{
    switch (field->kind) {
    case CORDON_FIELD_TEXT:
        return expect(json_is_string(value), field, "a string", error);
    case CORDON_FIELD_SWITCH:
        return expect(json_is_boolean(value), field, "true or false", error);
    case CORDON_FIELD_OFF:
        return json_is_false(value) || refuse_option(field->name, error);
    case CORDON_FIELD_NUMBER:
        return check_number(value, field, error);
    case CORDON_FIELD_LIST:
        return check_list(value, field, error);
    case CORDON_FIELD_MAP:
        return check_map(value, field, error);
    default:
        return expect(json_is_object(value), field, "an object", error) &&
               check_object(value, field->fields, error);
    }
}

static gboolean is_empty(const json_t *value)
{
    return (json_is_object(value) || json_is_array(value) || json_is_string(value)) &&
           json_object_size(value) + json_array_size(value) + json_string_length(value) == 0;
}

static gboolean check_object(json_t *object, const CordonField *fields, GError **error)
{
    const char *name;
    json_t *value;
    void *next;

    json_object_foreach_safe (object, next, name, value) {
        const CordonField *field = fields;

        while (field->name != NULL && !g_str_equal(field->name, name))
            field++;
        if (json_is_null(value) || (field->name == NULL && is_empty(value)))
            json_object_del(object, name);
        else if (!(field->name != NULL ? check_value(value, field, error)
                                       : refuse_option(name, error)))
            return FALSE;
    }
    return TRUE;
}

json_t *cordon_fields_read(const void *body, gsize size, const CordonField *fields, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) object =
        size > 0 ? json_loadb(body, size, JSON_REJECT_DUPLICATES, &problem) : json_object();

    if (!json_is_object(object)) {
        cordon_refuse(error, CORDON_FAULT_INVALID, "the body is not a JSON object%s%s",
                      object == NULL ? ": " : "", object == NULL ? problem.text : "");
        return NULL;
    }
    return check_object(object, fields, error) ? g_steal_pointer(&object) : NULL;
}

gboolean cordon_fields_check_variables(json_t *map, GError **error)
{
    const char *name;
    json_t *value;

    if (json_object_size(map) > VARIABLES_MAX)
        return cordon_refuse(error, CORDON_FAULT_INVALID, "there are more than %d variables",
                             VARIABLES_MAX);
    json_object_foreach (map, name, value) {
        if (*name == '\0' || strchr(name, '=') != NULL)
            return cordon_refuse(error, CORDON_FAULT_INVALID, "\"%.80s\" cannot name a variable",
                                 name);
        if (strlen(name) + 1 + json_string_length(value) > CORDON_SERVE_WORD)
            return cordon_refuse(error, CORDON_FAULT_INVALID,
                                 "the variable %.80s is over 128 KiB; write it to a file", name);
    }
    return TRUE;
}

char **cordon_fields_add_variables(char **environment, json_t *map)
{
    const char *name;
    json_t *value;

    json_object_foreach (map, name, value)
        environment = g_environ_setenv(environment, name, json_string_value(value), TRUE);
    return environment;
}
