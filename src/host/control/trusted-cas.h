/* The CAs that the host trusts, gathered for a program that can open no file. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Returns: what this process's environment says of them: {"file", "folders", "extra": [paths]}. */
json_t *cordon_trusted_cas_settings(void);

/* Returns: a file of the host's CAs and those of @paths, in PEM; or -1. */
int cordon_trusted_cas_open(const json_t *settings, const GPtrArray *paths, GError **error);
