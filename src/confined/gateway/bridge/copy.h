/* Writing a guest's request afresh, for a local model server. */
#pragma once

#include "gateway/bridge/schema.h"
#include <glib.h>
#include <jansson.h>

typedef struct {
    GString *dropped; /* names of unknown fields; bounded */
    gsize text_size;
} CordonCopyNotes;

/* Returns: a new object with only what @fields lists, or NULL if @object is to be refused. */
json_t *cordon_schema_copy(const CordonField *fields, json_t *object, CordonCopyNotes *notes,
                           GError **error);
