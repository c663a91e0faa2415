/*
 * Contents of any size in little memory. A large file is mapped, and what walks through it gives
 * each piece's pages back once it has passed them.
 */
#pragma once

#include <glib.h>

#define CORDON_PIECE_SIZE ((gsize)2 << 20)

/* Returns: the file's bytes, mapped. Nobody may cut the file short meanwhile. */
GBytes *cordon_bytes_map(int fd, GError **error);
/* The bytes stay readable. Does nothing unless they are part of such a mapping. */
void cordon_bytes_release(const void *start, gsize size);

typedef gboolean (*CordonPieceFunc)(const void *piece, gsize size, gpointer data);
/* Stops at the first piece for which @func fails. */
gboolean cordon_bytes_walk(const void *start, gsize size, CordonPieceFunc func, gpointer data);

gboolean cordon_bytes_start_with(GBytes *bytes, GBytes *start);
gboolean cordon_bytes_equal(GBytes *one, GBytes *other);
void cordon_bytes_feed(GChecksum *sum, GBytes *bytes);
char *cordon_bytes_sha256(GBytes *bytes);
