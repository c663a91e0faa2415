/*
 * The one reader of wire bytes, and its writer. Integers are little-endian. A blob is a
 * 32-bit length and the bytes; a string is a blob whose last byte, and no other, is NUL.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. Like GLib, it aborts when memory runs out. */
typedef struct {
    uint8_t *data;
    size_t length, capacity;
} CordonBuffer;

/* Returns room for @count more bytes, which the caller then adds to the length. */
uint8_t *cordon_buffer_reserve(CordonBuffer *buffer, size_t count);
void cordon_buffer_append(CordonBuffer *buffer, const void *bytes, size_t count);
/* Drops the first @count bytes. */
void cordon_buffer_consume(CordonBuffer *buffer, size_t count);
void cordon_buffer_clear(CordonBuffer *buffer);
#define cordon_autobuffer __attribute__((cleanup(cordon_buffer_clear)))

void cordon_put_u32(CordonBuffer *buffer, uint32_t value);
void cordon_put_u64(CordonBuffer *buffer, uint64_t value);
void cordon_put_blob(CordonBuffer *buffer, const void *bytes, size_t count);
/* NULL is written as "" and as an empty list. */
void cordon_put_string(CordonBuffer *buffer, const char *string);
void cordon_put_strings(CordonBuffer *buffer, const char *const *strings);

/*
 * A read that does not fit sets @bad and yields 0 or "", as does every read after it, so a
 * decoder reads all its fields and asks cordon_reader_done() once. Pointers are views.
 */
typedef struct {
    const uint8_t *next;
    size_t left;
    bool bad;
} CordonReader;

/* Returns NULL when fewer than @count bytes are left. */
const uint8_t *cordon_take(CordonReader *reader, size_t count);
uint32_t cordon_take_u32(CordonReader *reader);
uint64_t cordon_take_u64(CordonReader *reader);
const char *cordon_take_string(CordonReader *reader, size_t max_length);
/* Returns a NULL-terminated array of views; free() the array. */
const char **cordon_take_strings(CordonReader *reader);
/* Whether every read fitted and nothing is left over. */
bool cordon_reader_done(const CordonReader *reader);

/* calloc() that aborts when memory runs out. */
void *cordon_alloc(size_t size);
