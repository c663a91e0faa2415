/* The fields that may reach a local model server, as tables. */
#pragma once

#include <stddef.h>

/* Wherever a value may stand, so may null or a list of such values. */
typedef enum {
    CORDON_FIELD_PLAIN,   /* a string, a number or a boolean */
    CORDON_FIELD_DATA,    /* any JSON: what the server hands to the model and does not act on */
    CORDON_FIELD_SCHEMA,  /* the same, with no reference to another document */
    CORDON_FIELD_BASE64,  /* media as base64 or as a data: URL */
    CORDON_FIELD_URL,     /* a data: URL, or an object of @fields that holds one */
    CORDON_FIELD_OBJECT,  /* of @fields */
    CORDON_FIELD_TYPED,   /* an object whose "type" names one of @fields, which lists its fields */
    CORDON_FIELD_CONTENT, /* the same, or a plain value */
    CORDON_FIELD_FALSE,   /* refused unless it is false */
    CORDON_FIELD_REFUSED, /* refused unless it is null */
    CORDON_FIELD_SKIPPED, /* a type that is left out of its list */
    CORDON_FIELD_MORE,    /* not a field: the table goes on in @fields */
} CordonFieldKind;

/* Tables end with NULL names. Names of one kind share an entry, with spaces between them. */
typedef struct CordonField CordonField;
struct CordonField {
    const char *names; /* "-" stands for an absent type, "*" for every other field */
    CordonFieldKind kind;
    const CordonField *fields;
};

extern const CordonField cordon_schema_chat[], cordon_schema_completions[],
    cordon_schema_embeddings[], cordon_schema_responses[], cordon_schema_messages[],
    cordon_schema_ollama[];
