/* A command is one file that defines a CordonCommand, and a line in commands.def. */
#pragma once

#include <glib.h>

#include "base/option.h"

typedef struct CordonMenu CordonMenu;

typedef struct {
    const CordonMenu *menu;
    const char *name;         /* the command as typed */
    const char *const *words; /* the arguments before any "--"; ends with NULL */
    guint n_words;
    const char *const *rest;   /* those after it; NULL if no "--" and none passed on */
    guint n_passed;            /* how many of those were passed on from before it */
    const CordonFlag *options; /* those of CordonCommand.options */
    const CordonFlag *flags;   /* those of CordonCommand.settings */
} CordonArgs;

typedef struct {
    const char *name;
    const char *usage;            /* what follows the name: "[NAME] [--stat]" */
    const char *summary;          /* one short line */
    const char *description;      /* plain paragraphs, wrapped at 80 columns */
    const char *examples;         /* one command line a line */
    const CordonOption *options;  /* its own, or NULL */
    const CordonOption *settings; /* cordon_policy_options if it takes those, else NULL */
    guint min_words, max_words;
    gboolean takes_rest;
    gboolean passes_on; /* words and options that are not cordon's own join the rest */
    /* Returns: the exit status. An error is printed, and turns a status of 0 or less into 125. */
    int (*run)(const CordonArgs *args, GError **error);
} CordonCommand;

typedef struct {
    const char *title; /* NULL for cordon's own commands, which come last and are not listed */
    const CordonCommand *const *commands; /* ends with NULL */
} CordonCommandGroup;

struct CordonMenu {
    const CordonCommandGroup *groups; /* ends with one that has no commands */
    const CordonCommand *own_agent;   /* runs any agent profile of the user's own */
};

/* Returns: the commands that are listed for the user. */
GPtrArray *cordon_menu_list(const CordonMenu *menu);

/* Returns: NULL, with an error that suggests the nearest, if there is no such command. */
const CordonCommand *cordon_menu_find(const CordonMenu *menu, const char *name, GError **error);

/* Whether the argument may be left out: "[NAME]" may, "[HOST_PORT:]PORT" may not. */
static inline gboolean cordon_option_is_optional(const CordonOption *option)
{
    return option->argument && option->argument[0] == '[' &&
           g_str_has_suffix(option->argument, "]");
}

/* "-e, --env NAME[=VALUE]" */
char *cordon_option_form(const CordonOption *option);

/* Whether one of the command's own options was given; its last value; all its values. */
gboolean cordon_args_has(const CordonArgs *args, const char *name);
const char *cordon_args_value(const CordonArgs *args, const char *name);
char **cordon_args_values(const CordonArgs *args, const char *name);
