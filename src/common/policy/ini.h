/* Settings files of "key = value" lines, in the dialects of the tools that keep them. */
#pragma once

#include "base/json.h"

typedef enum {
    CORDON_INI_NPM,    /* values may be quoted, or followed by a comment */
    CORDON_INI_PYTHON, /* ":" or "=", and indented lines continue a value. Keys are as in --flags */
    CORDON_INI_YARN,   /* Yarn 1: a key and a value, each a word that may be quoted */
} CordonIniDialect;

/*
 * @text is UTF-8, or NULL for none. A line that makes no sense is passed over.
 * Returns: {KEY: the last value}, where KEY is "SECTION.KEY" below a section's header.
 */
json_t *cordon_ini_parse(const char *text, CordonIniDialect dialect);
