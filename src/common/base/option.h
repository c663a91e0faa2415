/* Options as the command line parser, help, man pages and completion all see them. */
#pragma once

/* Tables of these end with a NULL name. */
typedef struct {
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* NULL for a switch; in brackets, "[NAME]", when optional */
    const char *help;
} CordonOption;

/* An option as it was typed. Lists of these keep their order and end with a NULL name. */
typedef struct {
    const char *name;
    const char *value; /* NULL for a switch, or for an optional argument left out */
} CordonFlag;
