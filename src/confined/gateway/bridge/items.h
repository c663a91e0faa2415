/* Codex's own kinds of input item, which no local server knows. */
#pragma once

#include <jansson.h>

/* Rewrites those of a request for /v1/responses in plain terms. The result is still unchecked. */
void cordon_items_make_plain(json_t *body);
