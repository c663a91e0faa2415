/* Writing answers. Init has no library for JSON, and never reads any. */
#pragma once

#include "sandbox-order.h"

void json_add(CordonBuffer *json, const char *text);
/* Takes @text. */
void json_add_new(CordonBuffer *json, char *text);
void json_add_string(CordonBuffer *json, const char *before, const char *text);
void json_add_base64(CordonBuffer *json, const uint8_t *bytes, size_t count);
/* Writes @json to the output, and empties it. */
void answer(CordonBuffer *json);
void answer_text(const char *json);
bool send_envelope(int fd, uint8_t flag, const void *json, size_t size);
bool send_text(int fd, uint8_t flag, const char *json);
