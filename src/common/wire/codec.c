#include "wire/codec.h"

#include <stdlib.h>
#include <string.h>

void *cordon_alloc(size_t size)
{
    void *memory = calloc(1, size);

    if (memory == NULL)
        abort();
    return memory;
}

uint8_t *cordon_buffer_reserve(CordonBuffer *buffer, size_t count)
{
    if (buffer->data == NULL || count > buffer->capacity - buffer->length) {
        if (count > SIZE_MAX / 4 - buffer->length)
            abort();
        buffer->capacity = buffer->length * 2 + count + 64;
        buffer->data = realloc(buffer->data, buffer->capacity);
        if (buffer->data == NULL)
            abort();
    }
    return buffer->data + buffer->length;
}

void cordon_buffer_append(CordonBuffer *buffer, const void *bytes, size_t count)
{
    if (count == 0)
        return;
    memcpy(cordon_buffer_reserve(buffer, count), bytes, count);
    buffer->length += count;
}

void cordon_buffer_consume(CordonBuffer *buffer, size_t count)
{
    buffer->length -= count;
    if (count > 0 && buffer->length > 0)
        memmove(buffer->data, buffer->data + count, buffer->length);
}

void cordon_buffer_clear(CordonBuffer *buffer)
{
    free(buffer->data);
    *buffer = (CordonBuffer){ 0 };
}

void cordon_put_u32(CordonBuffer *buffer, uint32_t value)
{
    uint8_t bytes[4];

    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
    cordon_buffer_append(buffer, bytes, sizeof bytes);
}

void cordon_put_u64(CordonBuffer *buffer, uint64_t value)
{
    cordon_put_u32(buffer, (uint32_t)value);
    cordon_put_u32(buffer, (uint32_t)(value >> 32));
}

void cordon_put_blob(CordonBuffer *buffer, const void *bytes, size_t count)
{
    cordon_put_u32(buffer, (uint32_t)count);
    cordon_buffer_append(buffer, bytes, count);
}

void cordon_put_string(CordonBuffer *buffer, const char *string)
{
    if (string == NULL)
        string = "";
    cordon_put_blob(buffer, string, strlen(string) + 1);
}

void cordon_put_strings(CordonBuffer *buffer, const char *const *strings)
{
    uint32_t count = 0;

    while (strings != NULL && strings[count] != NULL)
        count++;
    cordon_put_u32(buffer, count);
    for (uint32_t i = 0; i < count; i++)
        cordon_put_string(buffer, strings[i]);
}

const uint8_t *cordon_take(CordonReader *reader, size_t count)
{
    const uint8_t *start = reader->next;

    if (reader->bad || count > reader->left) {
        reader->bad = true;
        return NULL;
    }
    if (count > 0)
        reader->next += count;
    reader->left -= count;
    return start;
}

uint32_t cordon_take_u32(CordonReader *reader)
{
    const uint8_t *bytes = cordon_take(reader, 4);
    uint32_t value = 0;

    for (size_t i = 0; bytes != NULL && i < 4; i++)
        value |= (uint32_t)bytes[i] << (8 * i);
    return value;
}

uint64_t cordon_take_u64(CordonReader *reader)
{
    uint64_t low = cordon_take_u32(reader);

    return low | (uint64_t)cordon_take_u32(reader) << 32;
}

const char *cordon_take_string(CordonReader *reader, size_t max_length)
{
    size_t size = cordon_take_u32(reader);
    const char *string = (const char *)cordon_take(reader, size);

    if (string == NULL || size == 0 || size - 1 > max_length || strnlen(string, size) != size - 1) {
        reader->bad = true;
        return "";
    }
    return string;
}

const char **cordon_take_strings(CordonReader *reader)
{
    const size_t smallest_string = 5;
    size_t count = cordon_take_u32(reader);

    if (count > reader->left / smallest_string) {
        reader->bad = true;
        count = 0;
    }

    const char **strings = cordon_alloc((count + 1) * sizeof(char *));
    for (size_t i = 0; i < count; i++)
        strings[i] = cordon_take_string(reader, reader->left);
    return strings;
}

bool cordon_reader_done(const CordonReader *reader)
{
    return !reader->bad && reader->left == 0;
}
