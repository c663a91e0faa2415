#include "sandbox-json.h"

#include "sandbox-order.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void json_add(CordonBuffer *json, const char *text)
{
    cordon_buffer_append(json, text, strlen(text));
}

void json_add_new(CordonBuffer *json, char *text)
{
    json_add(json, text);
    free(text);
}

/* Returns 0 unless a character of more than one byte starts here. */
static size_t utf8_length(const uint8_t *at)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    size_t length = at[0] >= 0xf8   ? 0
                    : at[0] >= 0xf0 ? 4
                    : at[0] >= 0xe0 ? 3
                    : at[0] >= 0xc0 ? 2
                                    : 0;
    uint32_t code = at[0] & (0x7fu >> length);

    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

void json_add_string(CordonBuffer *json, const char *before, const char *text)
{
    json_add(json, before);
    json_add(json, "\"");
    for (const uint8_t *at = (const uint8_t *)text; *at != '\0';) {
        size_t length = *at < 0x80 ? *at >= ' ' && *at != '"' && *at != '\\' : utf8_length(at);

        if (length == 0)
            json_add_new(json, format("\\u%04x", *at < 0x80 ? *at : 0xfffd));
        cordon_buffer_append(json, at, length);
        at += length > 0 ? length : 1;
    }
    json_add(json, "\"");
}

void json_add_base64(CordonBuffer *json, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t *to = cordon_buffer_reserve(json, (count + 2) / 3 * 4);

    json->length += (count + 2) / 3 * 4;
    for (size_t i = 0; i < count; i += 3) {
        size_t left = count - i;
        uint32_t group =
            bytes[i] << 16 | (left > 1 ? bytes[i + 1] << 8 : 0) | (left > 2 ? bytes[i + 2] : 0);

        *to++ = digits[group >> 18];
        *to++ = digits[group >> 12 & 63];
        *to++ = left > 1 ? digits[group >> 6 & 63] : '=';
        *to++ = left > 2 ? digits[group & 63] : '=';
    }
}

void answer(CordonBuffer *json)
{
    must(cordon_wire_write(STDOUT_FILENO, json->data, json->length), "write", "the answer");
    json->length = 0;
}

void answer_text(const char *json)
{
    must(cordon_wire_write(STDOUT_FILENO, json, strlen(json)), "write", "the answer");
}

bool send_envelope(int fd, uint8_t flag, const void *json, size_t size)
{
    cordon_autobuffer CordonBuffer whole = { 0 };
    uint32_t length = htonl((uint32_t)size);

    cordon_buffer_append(&whole, &flag, 1);
    cordon_buffer_append(&whole, &length, sizeof length);
    cordon_buffer_append(&whole, json, size);
    return cordon_wire_write(fd, whole.data, whole.length);
}

bool send_text(int fd, uint8_t flag, const char *json)
{
    return send_envelope(fd, flag, json, strlen(json));
}
