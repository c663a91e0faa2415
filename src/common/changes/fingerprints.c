/*
 * A fingerprint is a length and a 64-bit rolling hash, searched for in the manner of Rabin and
 * Karp. The hash need not resist collisions: all that a guest gains by one is a held file.
 */
#include "changes/fingerprints.h"

#include "base/bytes.h"
#include "base/credential.h"
#include "base/error.h"
#include "base/json.h"

#include <string.h>

#define VERSION 1
#define RADIX G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)

typedef struct {
    gsize size;
    guint64 hash;
    guint64 weight; /* of a byte that has just left the window: RADIX to the power of @size */
} Print;

struct CordonFingerprints {
    GArray *prints;
    gsize shortest, longest;
};

static guint64 hash_of(const guint8 *bytes, gsize size)
{
    guint64 hash = 0;

    for (gsize i = 0; i < size; i++)
        hash = hash * RADIX + bytes[i];
    return hash;
}

static guint64 power_of_radix(gsize exponent)
{
    guint64 power = 1;

    for (guint64 square = RADIX; exponent > 0; exponent /= 2, square *= square)
        power *= exponent % 2 ? square : 1;
    return power;
}

static void add_token(GArray *prints, const char *token)
{
    g_auto(GStrv) spellings = cordon_credential_spellings(token);

    for (char **next = spellings; *next != NULL; next++) {
        CordonFingerprint print = { hash_of((const guint8 *)*next, strlen(*next)), strlen(*next) };

        g_array_append_val(prints, print);
    }
}

GArray *cordon_fingerprints_take(const char *const *tokens)
{
    GArray *prints = g_array_new(FALSE, FALSE, sizeof(CordonFingerprint));

    for (; *tokens != NULL; tokens++) {
        if (strlen(*tokens) >= CORDON_TOKEN_MIN)
            add_token(prints, *tokens);
    }
    return prints;
}

gboolean cordon_fingerprints_add(const char *folder, const GArray *prints, GError **error)
{
    g_autofree char *path = g_build_filename(folder, CORDON_FINGERPRINTS_FILE, NULL);
    g_autoptr(json_t) stored = g_file_test(path, G_FILE_TEST_EXISTS)
                                   ? cordon_json_load(path, VERSION, error)
                                   : json_pack("{s{}}", "sizes");

    if (stored == NULL)
        return FALSE;
    for (guint i = 0; i < prints->len; i++) {
        const CordonFingerprint *print = &g_array_index(prints, CordonFingerprint, i);
        g_autofree char *hash = g_strdup_printf("%016" G_GINT64_MODIFIER "x", print->hash);

        json_object_set_new(json_object_get(stored, "sizes"), hash,
                            json_integer((json_int_t)print->size));
    }
    return cordon_json_save(path, stored, VERSION, error);
}

CordonFingerprints *cordon_fingerprints_load(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, CORDON_FINGERPRINTS_FILE, NULL);
    g_autoptr(json_t) stored = cordon_json_load(path, VERSION, error);
    const char *hash;
    json_t *size;

    if (stored == NULL)
        return NULL;

    CordonFingerprints *prints = g_new(CordonFingerprints, 1);
    *prints = (CordonFingerprints){ g_array_new(FALSE, FALSE, sizeof(Print)), G_MAXSIZE };
    json_object_foreach (json_object_get(stored, "sizes"), hash, size) {
        Print print = { (gsize)json_integer_value(size), g_ascii_strtoull(hash, NULL, 16) };

        print.weight = power_of_radix(print.size);
        prints->shortest = MIN(prints->shortest, print.size);
        prints->longest = MAX(prints->longest, print.size);
        g_array_append_val(prints->prints, print);
    }
    return prints;
}

void cordon_fingerprints_free(CordonFingerprints *prints)
{
    g_array_unref(prints->prints);
    g_free(prints);
}

static gboolean word_holds(const Print *print, const guint8 *word, gsize size)
{
    guint64 hash = hash_of(word, print->size);

    for (gsize i = print->size; hash != print->hash && i < size; i++)
        hash = hash * RADIX + word[i] - word[i - print->size] * print->weight;
    return hash == print->hash;
}

/* A token has no spaces and is long, so most of most files is never hashed. */
static gboolean text_holds(const CordonFingerprints *prints, const guint8 *text, gsize size)
{

    for (gsize start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size && g_ascii_isgraph(text[end]); end++)
            continue;
        for (guint i = 0; end - start >= prints->shortest && i < prints->prints->len; i++) {
            const Print *print = &g_array_index(prints->prints, Print, i);

            if (print->size <= end - start && word_holds(print, text + start, end - start))
                return TRUE;
        }
    }
    return FALSE;
}

gboolean cordon_fingerprints_find(const CordonFingerprints *prints, const void *bytes, gsize size)
{
    for (gsize done = 0; done < size; done += CORDON_PIECE_SIZE) {
        const guint8 *piece = (const guint8 *)bytes + done;
        /* A token may lie across the end of the piece. */
        gsize count = MIN(size - done, CORDON_PIECE_SIZE + prints->longest);

        if (text_holds(prints, piece, count))
            return TRUE;
        cordon_bytes_release(piece, count);
    }
    return FALSE;
}
