/* Text that a user can publish. */
#pragma once

/*
 * Returns: the escaped @line without the user's and the host's names, the values of environment
 * variables, and any path but the system's. cordon's own folders read <data>, <state> and so on.
 */
char *cordon_anonymous_line(const char *line);
