#include "base/credential.h"

#include <string.h>

/* Matched against plain names. */
static const char *const credential_endings[] = {
    "auth",  "authorization", "authentication", "bearer", "cookie", "credential", "credentials",
    "jwt",   "key",           "keyid",          "passwd", "secret", "password",   "sig",
    "token", "signature",
};
/* Copilot's session token names the model that was picked, and counts only beside a login. */
static const char *const harmless_parts[] = {
    "cache",     "continuation", "cursor",     "idempotency",         "next", "page", "partition",
    "websocket", "sort",         "projectkey", "copilotsessiontoken",
};

char *cordon_credential_plain_name(const char *name)
{
    GString *plain = g_string_new(NULL);

    for (const char *next = name; *next; next++) {
        if (g_ascii_isalnum(*next))
            g_string_append_c(plain, g_ascii_tolower(*next));
    }
    return g_string_free(plain, FALSE);
}

gboolean cordon_credential_is_named(const char *name)
{
    g_autofree char *plain = cordon_credential_plain_name(name);

    for (gsize i = 0; i < G_N_ELEMENTS(harmless_parts); i++) {
        if (strstr(plain, harmless_parts[i]))
            return FALSE;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(credential_endings); i++) {
        if (g_str_has_suffix(plain, credential_endings[i]))
            return TRUE;
    }
    return FALSE;
}

/* Returns: the base64 characters that @value alone decides when it starts @shift bytes in. */
static char *base64_core(const char *value, gsize shift)
{
    g_autofree char *padded = g_strdup_printf("%*s%s", (int)shift, "", value);
    g_autofree char *encoded = g_base64_encode((const guint8 *)padded, strlen(padded));
    gsize start = (shift * 4 + 2) / 3, end = strlen(padded) * 4 / 3;

    return g_strndup(encoded + start, MAX(start, end) - start);
}

/* Takes @spelling. */
static void add_once(GPtrArray *spellings, char *spelling)
{
    if (g_ptr_array_find_with_equal_func(spellings, spelling, g_str_equal, NULL))
        g_free(spelling);
    else
        g_ptr_array_add(spellings, spelling);
}

GStrv cordon_credential_spellings(const char *value)
{
    GPtrArray *spellings = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autoptr(GString) json = g_string_new(value);

    add_once(spellings, g_strdup(value));
    add_once(spellings, g_uri_escape_string(value, NULL, FALSE));
    add_once(spellings, g_uri_escape_string(value, "/", FALSE));
    g_string_replace(json, "\\", "\\\\", 0);
    g_string_replace(json, "\"", "\\\"", 0);
    add_once(spellings, g_strdup(json->str));
    g_string_replace(json, "/", "\\/", 0);
    add_once(spellings, g_strdup(json->str));
    for (gsize shift = 0; shift < 3; shift++)
        add_once(spellings, base64_core(value, shift));
    return (GStrv)g_ptr_array_free(spellings, FALSE);
}
