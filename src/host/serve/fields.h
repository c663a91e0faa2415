/* Checking the shape of a client's JSON, so that nothing that it asks for is passed over. */
#pragma once

#include "base/json.h"

typedef enum {
    CORDON_FIELD_TEXT,
    CORDON_FIELD_SWITCH,
    CORDON_FIELD_OFF,    /* a switch that is supported only when false */
    CORDON_FIELD_NUMBER, /* whole, from @least to @most */
    CORDON_FIELD_LIST,   /* of at most @most texts */
    CORDON_FIELD_MAP,    /* of texts, @most bytes in all */
    CORDON_FIELD_OBJECT, /* with @fields */
} CordonFieldKind;

/* Tables of these end with a NULL name. */
typedef struct CordonField {
    const char *name;
    CordonFieldKind kind;
    gint64 least, most;
    const struct CordonField *fields;
} CordonField;

/*
 * Returns: the object in @body, without the members that are null. One that @fields lacks is
 * refused as unsupported, unless it is empty. No body at all is an empty object.
 */
json_t *cordon_fields_read(const void *body, gsize size, const CordonField *fields, GError **error);

/* Checks the names and sizes in a MAP of variables, which may be NULL. */
gboolean cordon_fields_check_variables(json_t *map, GError **error);
/* Adds them to @environment, which it takes. */
char **cordon_fields_add_variables(char **environment, json_t *map);
