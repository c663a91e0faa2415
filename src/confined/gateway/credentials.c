/*
 * A granted API host is a way out if the guest can log in to it as somebody else. No standard says
 * which fields hold a credential, so they are recognised by name, generously: a false refusal says
 * what to remove, a false pass says nothing.
 */
#include "gateway/credentials.h"

#include "base/credential.h"
#include "base/error.h"

#include <fnmatch.h>
#include <stdbool.h>

/* The other half of a Basic pair may be a user's name. Some servers take a key there instead. */
#define USER_NAME_MAX 19
/* Shorter values turn up in replies by chance. */
#define BLANKED_MIN 6
#define USUAL_KEY_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.~+/=%\\"

static const char *const schemes[] = { "",        "Bearer ",  "token ",       "Key ",
                                       "ApiKey ", "Api-Key ", "Bot ",         "OAuth ",
                                       "SSWS ",   "token=",   "Token token=", "Bearer workos:" };

struct CordonBlanker {
    GPtrArray *needles; /* each value in each spelling */
    gsize longest;
    bool spells[256]; /* the bytes that a needle could be made of */
};

static gboolean is_placeholder(const char *text, const GArray *keys)
{
    for (guint i = 0; i < keys->len; i++) {
        if (g_str_equal(text, g_array_index(keys, CordonKey, i).placeholder))
            return TRUE;
    }
    return FALSE;
}

static char *encode_basic(const char *pair)
{
    g_autofree char *encoded = g_base64_encode((const guint8 *)pair, strlen(pair));

    return g_strconcat("Basic ", encoded, NULL);
}

/* Returns: "user:password", or NULL unless @value is Basic in the one spelling all decode alike. */
static char *decode_basic(const char *value)
{
    const gsize skip = strlen("Basic ");
    gsize size;

    if (g_ascii_strncasecmp(value, "Basic ", skip) != 0)
        return NULL;
    g_autofree guint8 *bytes = g_base64_decode(value + skip, &size);
    g_autofree char *pair = g_strndup((const char *)bytes, size);
    g_autofree char *again = encode_basic(pair);
    return g_str_equal(again + skip, value + skip) ? g_steal_pointer(&pair) : NULL;
}

static gboolean is_user_name(const char *text)
{
    return strlen(text) <= USER_NAME_MAX || fnmatch("?*@?*.?*", text, 0) == 0;
}

static gboolean is_own_pair(char *pair, const GArray *keys)
{
    char *password = strchr(pair, ':');

    if (!password)
        return is_placeholder(pair, keys);
    *password++ = '\0';
    if (is_placeholder(password, keys))
        return is_placeholder(pair, keys) || is_user_name(pair);
    return is_placeholder(pair, keys) && strlen(password) <= USER_NAME_MAX;
}

static gboolean is_own_credential(const char *value, const GArray *keys)
{
    g_autofree char *pair = decode_basic(value);

    if (pair)
        return is_own_pair(pair, keys);
    for (gsize i = 0; i < G_N_ELEMENTS(schemes); i++) {
        gsize size = strlen(schemes[i]);
        if (g_ascii_strncasecmp(value, schemes[i], size) == 0 && is_placeholder(value + size, keys))
            return TRUE;
    }
    return FALSE;
}

static gboolean check_query(const char *query, GError **error)
{
    g_auto(GStrv) fields = g_strsplit_set(query, "&;", -1);

    for (char **field = fields; *field; field++) {
        g_autofree char *name = g_uri_unescape_segment(*field, strchr(*field, '='), NULL);

        /* The name is not quoted: the reason is recorded, and query strings never are. */
        if (!name || cordon_credential_is_named(name))
            return cordon_fail(error, "the query string holds a credential; send it in a header");
    }
    return TRUE;
}

/* gRPC marks a header whose value is base64 by its name. */
static gboolean names_credential(const char *header)
{
    g_autofree char *name = g_ascii_strdown(header, -1);

    if (g_str_has_suffix(name, "-bin"))
        name[strlen(name) - strlen("-bin")] = '\0';
    return cordon_credential_is_named(name);
}

gboolean cordon_credentials_check(const CordonHttp *request, const GArray *keys, GError **error)
{
    const char *name = keys->len > 0 ? g_array_index(keys, CordonKey, 0).name : NULL;

    for (guint i = 0; i < request->headers->len; i++) {
        const CordonHeader *header = request->headers->pdata[i];

        if (header->value[0] && names_credential(header->name) &&
            !is_own_credential(header->value, keys))
            return cordon_fail(error, "the %.40s header holds a credential other than %s%s",
                               header->name, name ? "$" : "",
                               name ? name : "the login that this run started with");
    }
    const char *query = strchr(request->text->str, '?');
    return !query || check_query(query + 1, error);
}

gboolean cordon_credentials_swap(CordonHttp *request, const CordonKey *key)
{
    gboolean swapped = FALSE;

    for (guint i = 0; i < request->headers->len; i++) {
        CordonHeader *header = request->headers->pdata[i];
        g_autofree char *pair = decode_basic(header->value);
        g_autoptr(GString) text = g_string_new(pair ? pair : header->value);

        if (g_string_replace(text, key->placeholder, key->value, 1) == 0)
            continue;
        g_free(header->value);
        header->value = pair ? encode_basic(text->str) : g_strdup(text->str);
        swapped = TRUE;
    }
    return swapped;
}

static void add_spelling(CordonBlanker *blanker, const char *bytes)
{
    for (; *bytes; bytes++)
        blanker->spells[(guint8)*bytes] = true;
}

static void add_needle(CordonBlanker *blanker, char *needle)
{
    if (strlen(needle) < BLANKED_MIN ||
        g_ptr_array_find_with_equal_func(blanker->needles, needle, g_str_equal, NULL)) {
        g_free(needle);
        return;
    }
    g_ptr_array_add(blanker->needles, needle);
    blanker->longest = MAX(blanker->longest, strlen(needle));
    add_spelling(blanker, needle);
}

void cordon_blanker_add(CordonBlanker *blanker, const char *value)
{
    g_auto(GStrv) spellings = cordon_credential_spellings(value);

    for (char **next = spellings; *next; next++)
        add_needle(blanker, g_strdup(*next));
}

CordonBlanker *cordon_blanker_new(const GArray *keys)
{
    CordonBlanker *blanker = g_new0(CordonBlanker, 1);

    blanker->needles = g_ptr_array_new_with_free_func(g_free);
    add_spelling(blanker, USUAL_KEY_BYTES);
    for (guint i = 0; i < keys->len; i++)
        cordon_blanker_add(blanker, g_array_index(keys, CordonKey, i).value);
    return blanker;
}

void cordon_blanker_free(CordonBlanker *blanker)
{
    g_ptr_array_unref(blanker->needles);
    g_free(blanker);
}

void cordon_blanker_blank(const CordonBlanker *blanker, void *bytes, gsize size)
{
    for (guint i = 0; size > 0 && i < blanker->needles->len; i++) {
        const char *needle = blanker->needles->pdata[i];
        gsize length = strlen(needle);
        guint8 *next = bytes, *end = next + size;

        while ((next = memmem(next, (gsize)(end - next), needle, length))) {
            memset(next, '*', length);
            next += length;
        }
    }
}

/*
 * The guest sees how much is held back. Were that only what really begins a value, it could have
 * the server repeat its guesses and learn the value a byte at a time.
 */
gsize cordon_blanker_blank_piece(const CordonBlanker *blanker, guint8 *bytes, gsize size)
{
    gsize held = 0;

    cordon_blanker_blank(blanker, bytes, size);
    while (held < size && held + 1 < blanker->longest && blanker->spells[bytes[size - held - 1]])
        held++;
    return size - held;
}
