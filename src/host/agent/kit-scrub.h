/* Taking credentials out of settings. What is taken out is noted, and never quoted. */
#pragma once

#include "agent/kit-paths.h"

/* One settings file on its way into the kit. */
typedef struct {
    CordonKit *kit;
    CordonKitSource source;
    json_t *spec; /* its entry in the profile's `files` */
} CordonKitSheet;

/* Notes that @key of the file is left out. Returns: FALSE, as a CordonKeyFunc then does. */
gboolean cordon_sheet_leave(const CordonKitSheet *sheet, const char *key, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Whether a command, an argument, a URL or a variable's value shows a credential. */
gboolean cordon_sheet_is_telltale(const CordonKitSheet *sheet, const char *text);

/* Whether the variable or header @name has a credential in @value, or a reference to one. */
gboolean cordon_sheet_is_secret(const CordonKitSheet *sheet, const char *name, const char *value);

/* Blanks out the credentials among the words of a command. */
void cordon_sheet_scrub_words(const CordonKitSheet *sheet, json_t *words, const char *key);

/* Scrubs all that is beneath @parent, which is at @key, but for the values listed in @exempt. */
void cordon_sheet_scrub(const CordonKitSheet *sheet, json_t *parent, const char *key,
                        GHashTable *exempt);

/* How agents write "the value of a variable", and "the content of a file". */
#define CORDON_VARIABLE_REFERENCE \
    "(?|\\$\\{(?:env:)?(\\w+)(?::-([^}]*))?\\}|\\{env:(\\w+)\\}|\\$([A-Z_][A-Z0-9_]*)\\b)"
#define CORDON_FILE_REFERENCE "\\{file:([^}]+)\\}"
