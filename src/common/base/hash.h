/* Hashing names that someone else chose. */
#pragma once

#include <glib.h>

/* In place of g_str_hash(). Its values, and so a table's order, differ from process to process. */
guint cordon_hash_string(gconstpointer string);
