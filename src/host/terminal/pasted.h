/* The files of the host that the user has pasted or dropped into a guest's prompt. */
#pragma once

#include <glib.h>

/*
 * Returns: the files and folders outside @project (nullable) that the texts of @pastes name, in
 * order. Each is absolute, or starts with "~/".
 */
GPtrArray *cordon_pasted_files(const GQueue *pastes, const char *project);

/* Returns: (nullable): the one path in @text, written as a terminal would drop it or a user type
 * it. */
char *cordon_pasted_path(const char *text);

/* Returns: where such a path lies, for someone whose home folder is @home. */
char *cordon_pasted_locate(const char *path, const char *home);
