/*
 * What a Makefile would run, as far as that can be told by reading it. Make itself cannot be asked:
 * it runs $(shell) even to list its rules. Every branch of a conditional is taken, a variable has
 * all the values that it is ever given, and a function gives back its arguments.
 */
#pragma once

#include <glib.h>

typedef struct CordonMakefile CordonMakefile;

CordonMakefile *cordon_makefile_new(void);
void cordon_makefile_free(CordonMakefile *makefile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMakefile, cordon_makefile_free)

/* Takes in the text of one file. Returns: the words of its "include" lines. */
GStrv cordon_makefile_add(CordonMakefile *makefile, const char *text);
/* Returns: the shell commands behind @goals, or behind the default goal if the first is unknown. */
char *cordon_makefile_commands(CordonMakefile *makefile, const char *const *goals);
/* Returns: the bytes of work so far. Past CORDON_MAKEFILE_WORK_MAX, answers are cut short. */
gsize cordon_makefile_work(const CordonMakefile *makefile);

#define CORDON_MAKEFILE_WORK_MAX ((gsize)64 << 20)
