#include "batch/courier.h"

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"

#include <string.h>

enum {
    RANDOM_AT_ONCE = 256
};

static const char *const of_the_host[] = { "CORDON_HOST", "HOSTNAME", "TMPDIR", "XDG_RUNTIME_DIR" };

static GString *join_environment(void)
{
    const char *home = g_getenv("CORDON_HOME");
    g_auto(GStrv) env = g_get_environ();
    GString *joined = g_string_new(NULL);

    if (home != NULL && *home != '\0') {
        g_autofree char *absolute = g_canonicalize_filename(home, NULL);

        env = g_environ_setenv(env, "CORDON_HOME", absolute, TRUE);
    }
    for (char **entry = env; *entry != NULL; entry++)
        g_string_append_len(joined, *entry, (gssize)strlen(*entry) + 1);
    return joined;
}

static void mix(char *bytes, const guint8 *pad, gsize size)
{
    for (gsize i = 0; i < size; i++)
        bytes[i] = (char)(bytes[i] ^ pad[i]);
}

char *cordon_courier_send(const char *path, GError **error)
{
    g_autoptr(GString) text = join_environment();
    g_autofree guint8 *pad = g_malloc(text->len + 1);

    for (gsize at = 0; at < text->len; at += RANDOM_AT_ONCE) {
        if (cordon_os_random(pad + at, MIN(text->len - at, RANDOM_AT_ONCE)) < 0) {
            cordon_fail_errno(error, "cannot get random bytes");
            return NULL;
        }
    }
    mix(text->str, pad, text->len);

    /* The pad's hash tells a job of an earlier batch that this file is not for it. */
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, pad, text->len);
    char *encoded = g_base64_encode(pad, text->len);
    g_string_append(text, hash);
    if (!cordon_write_file(path, text->str, text->len, error))
        g_clear_pointer(&encoded, g_free);
    return encoded;
}

static GStrv split_environment(const char *text, gsize size)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (const char *entry = text; entry < text + size; entry += strlen(entry) + 1)
        g_strv_builder_add(builder, entry);

    GStrv env = g_strv_builder_end(builder);
    for (gsize i = 0; i < G_N_ELEMENTS(of_the_host); i++) {
        const char *value = g_getenv(of_the_host[i]);

        env = value != NULL ? g_environ_setenv(env, of_the_host[i], value, TRUE)
                            : g_environ_unsetenv(env, of_the_host[i]);
    }
    return env;
}

GStrv cordon_courier_receive(const char *path, const char *pad, GError **error)
{
    gsize size, stored;
    g_autofree guint8 *bytes = g_base64_decode(pad, &size);
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, size);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, &stored, error))
        return NULL;
    if (stored < size || !g_str_equal(text + size, hash)) {
        cordon_fail(error, "%s is a later batch's; this job is no longer wanted", path);
        return NULL;
    }
    mix(text, bytes, size);
    return split_environment(text, size);
}
