/*
 * The workspace's CA in Java's key stores. A JKS file is a header, entries, and a SHA-1 digest of
 * the password, a fixed phrase and all of that. Its numbers are big-endian.
 */
#include "init.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define OWN_STORE RUNTIME "/ca.jks"
#define MAGIC "\xfe\xed\xfe\xed\0\0\0\2"
#define TRUSTED_CERTIFICATE 2
/* What Debian's ca-certificates-java calls it, so that there is never a second. */
#define ALIAS "debian:cordon.pem"
#define PASSWORD "changeit"
#define DIGEST_PREFIX "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"
#define SIZE(text) (sizeof(text) - 1)

#define STORES \
    "{/etc/ssl/certs/java,/etc/pki/java,{/usr/lib/jvm/*,/usr/java/*,/usr/local/*,/opt/*{,/*}," \
    "{/usr/local/," CORDON_GUEST_HOME "/.}sdkman/candidates/java/*}{,/jre}/lib/security}/cacerts"

/* The files behind those paths, each once and with its NUL. */
static CordonBuffer stores;
static const char *chosen;

static uint32_t take_number(CordonReader *reader, size_t size)
{
    const uint8_t *bytes = cordon_take(reader, size);
    uint32_t number = 0;

    for (size_t i = 0; bytes != NULL && i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Copies all entries but ours. Returns how many, or -1 if @old is no JKS file of certificates. */
static long copy_entries(CordonReader old, CordonBuffer *store)
{
    const uint8_t *magic = cordon_take(&old, SIZE(MAGIC));
    long kept = 0;

    if (magic == NULL || memcmp(magic, MAGIC, SIZE(MAGIC)) != 0)
        return -1;
    for (uint32_t left = take_number(&old, 4); left > 0; left--) {
        const uint8_t *entry = old.next;
        uint32_t kind = take_number(&old, 4), length = take_number(&old, 2);
        const uint8_t *alias = cordon_take(&old, length);

        cordon_take(&old, 8);                    /* date */
        cordon_take(&old, take_number(&old, 2)); /* "X.509" */
        cordon_take(&old, take_number(&old, 4));
        if (old.bad || kind != TRUSTED_CERTIFICATE)
            return -1;
        if (length != SIZE(ALIAS) || memcmp(alias, ALIAS, length) != 0) {
            cordon_buffer_append(store, entry, (size_t)(old.next - entry));
            kept++;
        }
    }
    return old.left == SHA1_SIZE ? kept : -1;
}

static void append_entry(CordonBuffer *store, const CordonBuffer *certificate)
{
    static const char head[] = "\0\0\0\2\0\21" ALIAS "\0\0\0\0\0\0\0\0"
                               "\0\5X.509";

    cordon_buffer_append(store, head, SIZE(head));
    cordon_put_u32(store, __builtin_bswap32((uint32_t)certificate->length));
    cordon_buffer_append(store, certificate->data, certificate->length);
}

/* Writes the entries of @old, with @certificate in the place of ours. Either may be NULL. */
static bool write_store(const char *path, const CordonBuffer *old, const CordonBuffer *certificate)
{
    cordon_autobuffer CordonBuffer entries = { 0 }, store = { 0 };
    long count = old ? copy_entries((CordonReader){ old->data, old->length, false }, &entries) : 0;
    uint8_t digest[SHA1_SIZE];

    if (count < 0)
        return false;
    if (certificate != NULL) {
        append_entry(&entries, certificate);
        count++;
    }
    cordon_buffer_append(&store, DIGEST_PREFIX MAGIC, SIZE(DIGEST_PREFIX MAGIC));
    cordon_put_u32(&store, __builtin_bswap32((uint32_t)count));
    cordon_buffer_append(&store, entries.data, entries.length);
    sha1(store.data, store.length, digest);
    cordon_buffer_append(&store, digest, sizeof digest);
    cordon_buffer_consume(&store, SIZE(DIGEST_PREFIX));
    return write_file(path, O_TRUNC, 0644, store.data, store.length);
}

static bool rewrite_store(const char *path, const CordonBuffer *certificate)
{
    cordon_autobuffer CordonBuffer old = { 0 };

    return read_file(path, &old) && write_store(path, &old, certificate);
}

static void note_store(const char *found)
{
    autofree char *file = realpath(found, NULL);

    if (file == NULL)
        return;
    for (const char *path = NULL; (path = next_string(&stores, path)) != NULL;) {
        if (strcmp(path, file) == 0)
            return;
    }
    if (rewrite_store(file, NULL)) {
        cordon_buffer_append(&stores, file, strlen(file) + 1);
        return;
    }

    /* PKCS #12, say. Java prefers this name to cacerts, and does without while it leads nowhere. */
    autofree char *first = format("%.*sjssecacerts", (int)(last_name(found) - found), found);
    if (!exists(first))
        replace_link(first, OWN_STORE);
}

void java_clear_stores(void)
{
    glob_t found = find_paths(STORES, 0);

    stores.length = 0;
    chosen = NULL;
    for (size_t i = 0; i < found.gl_pathc; i++)
        note_store(found.gl_pathv[i]);
    globfree(&found);
}

void java_trust(const CordonBuffer *certificate, bool by_option)
{
    bool has_own_store = write_store(OWN_STORE, NULL, certificate);

    for (const char *path = NULL; (path = next_string(&stores, path)) != NULL;) {
        if (rewrite_store(path, certificate) && by_option && chosen == NULL)
            chosen = path;
    }
    if (by_option && has_own_store && chosen == NULL)
        chosen = OWN_STORE;
}

/* For a Java that is unpacked during the run, whose store nobody can have prepared. */
void java_set_variables(void)
{
    const char *given = getenv("JAVA_TOOL_OPTIONS");

    if (chosen == NULL)
        return;

    /* The last of each option counts. */
    bool has_store = given != NULL && strstr(given, "-Djavax.net.ssl.trustStore") != NULL;
    autofree char *options = format(
        "%s%s-Djavax.net.ssl.trustStore=%s%s", given ? given : "", given ? " " : "", chosen,
        has_store
            ? " -Djavax.net.ssl.trustStoreType=JKS -Djavax.net.ssl.trustStorePassword=" PASSWORD
            : "");
    setenv("JAVA_TOOL_OPTIONS", options, 1);
}
