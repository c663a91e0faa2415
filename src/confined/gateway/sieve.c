/*
 * The guest holds a login's token, and can always disguise it. This stops it in the spellings that
 * ordinary clients produce. Cutting a stream off at a token's last byte would be too late, so a
 * piece that ends within one waits for the next.
 */
#include "gateway/sieve.h"

#include "base/credential.h"

#include <string.h>

/* Were less of a token enough to wait, an interactive stream would stall on common endings. */
#define BEGUN_MIN CORDON_TOKEN_MIN
#define HELD_MAX ((gsize)1024 * 1024)
#define MASK_SIZE 4
#define FINAL_BIT 0x80
#define CONTROL_BIT 0x08

/* RFC 6455, section 5.2 */
typedef struct {
    guint8 head[2 + 8 + MASK_SIZE];
    gsize head_size;
    guint8 flags, mask[MASK_SIZE];
    guint64 length, done; /* of the payload */
} Frame;

struct CordonSieve {
    GPtrArray *needles;
    gsize longest;
    GByteArray *tail;         /* of the stream: as much as could be part of an unfinished needle */
    GByteArray *control_tail; /* pings may come between the fragments of a message */
    gboolean framed;
    Frame frame;
};

CordonSieve *cordon_sieve_new(void)
{
    CordonSieve *sieve = g_new0(CordonSieve, 1);

    sieve->needles = g_ptr_array_new_with_free_func(g_free);
    sieve->tail = g_byte_array_new();
    sieve->control_tail = g_byte_array_new();
    return sieve;
}

void cordon_sieve_add(CordonSieve *sieve, const char *token)
{
    g_auto(GStrv) spellings = cordon_credential_spellings(token);

    for (char **next = spellings; strlen(token) >= CORDON_TOKEN_MIN && *next; next++) {
        g_ptr_array_add(sieve->needles, g_strdup(*next));
        sieve->longest = MAX(sieve->longest, strlen(*next));
    }
}

CordonSieve *cordon_sieve_copy(const CordonSieve *sieve)
{
    CordonSieve *copy = cordon_sieve_new();

    g_ptr_array_unref(copy->needles);
    copy->needles = g_ptr_array_ref(sieve->needles);
    copy->longest = sieve->longest;
    return copy;
}

void cordon_sieve_free(CordonSieve *sieve)
{
    g_ptr_array_unref(sieve->needles);
    g_byte_array_unref(sieve->tail);
    g_byte_array_unref(sieve->control_tail);
    g_free(sieve);
}

gboolean cordon_sieve_finds(const CordonSieve *sieve, const void *bytes, gsize size)
{
    for (guint i = 0; size > 0 && i < sieve->needles->len; i++) {
        if (memmem(bytes, size, sieve->needles->pdata[i], strlen(sieve->needles->pdata[i])))
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_sieve_finds_in_text(const CordonSieve *sieve, const char *text)
{
    g_autoptr(GString) decoded = g_string_new(NULL);

    /* GLib's decoders give up at one stray percent sign. */
    for (const char *next = text; *next; next++) {
        char byte = *next;

        if (byte == '%' && g_ascii_isxdigit(next[1]) && g_ascii_isxdigit(next[2])) {
            byte = (char)(g_ascii_xdigit_value(next[1]) * 16 + g_ascii_xdigit_value(next[2]));
            next += 2;
        }
        g_string_append_c(decoded, byte);
    }
    return cordon_sieve_finds(sieve, text, strlen(text)) ||
           cordon_sieve_finds(sieve, decoded->str, decoded->len);
}

void cordon_sieve_expect_frames(CordonSieve *sieve)
{
    sieve->framed = TRUE;
}

static void read_frame_head(Frame *frame, guint8 byte)
{
    frame->head[frame->head_size++] = byte;

    guint8 length = frame->head[1] & 0x7f;
    gsize extension = length == 127 ? 8 : length == 126 ? 2 : 0;
    gsize mask_size = frame->head[1] & 0x80 ? MASK_SIZE : 0;
    if (frame->head_size < 2 + extension + mask_size)
        return;

    Frame next = { .flags = frame->head[0], .length = extension ? 0 : length };
    for (gsize i = 0; i < extension; i++)
        next.length = next.length << 8 | frame->head[2 + i];
    memcpy(next.mask, frame->head + 2 + extension, mask_size);
    *frame = next;
}

static void append_payload(CordonSieve *sieve, const guint8 *bytes, gsize size)
{
    Frame *frame = &sieve->frame;

    for (gsize i = 0, count; i < size; i += count) {
        GByteArray *tail = frame->flags & CONTROL_BIT ? sieve->control_tail : sieve->tail;
        guint used = tail->len;

        count = (gsize)MIN(size - i, frame->length - frame->done);
        g_byte_array_set_size(tail, used + (guint)count);
        for (gsize j = 0; j < count; j++)
            tail->data[used + j] = bytes[i + j] ^ frame->mask[frame->done++ % MASK_SIZE];
        if (count == 0)
            read_frame_head(frame, bytes[i + count++]);
    }
}

static gboolean sift(const CordonSieve *sieve, GByteArray *tail)
{
    if (cordon_sieve_finds(sieve, tail->data, tail->len))
        return FALSE;
    if (tail->len > sieve->longest)
        g_byte_array_remove_range(tail, 0, tail->len - (guint)sieve->longest);
    return TRUE;
}

gboolean cordon_sieve_feed(CordonSieve *sieve, const guint8 *bytes, gsize size)
{
    if (sieve->framed)
        append_payload(sieve, bytes, size);
    else
        g_byte_array_append(sieve->tail, bytes, (guint)size);
    return sift(sieve, sieve->tail) && sift(sieve, sieve->control_tail);
}

static gboolean ends_within(const GByteArray *tail, const char *needle)
{
    for (gsize size = MIN(tail->len, strlen(needle)); size >= BEGUN_MIN; size--) {
        const guint8 *start = tail->data + tail->len - size;

        if (*start == (guint8)*needle && memcmp(start, needle, size) == 0)
            return TRUE;
    }
    return FALSE;
}

/* Its sender may now wait for an answer, and send nothing more. */
static gboolean ends_message(const Frame *frame)
{
    return (frame->flags & (FINAL_BIT | CONTROL_BIT)) == FINAL_BIT && frame->done == frame->length;
}

gboolean cordon_sieve_holds(const CordonSieve *sieve, gsize unsent)
{
    const Frame *frame = &sieve->frame;
    gboolean in_control = frame->flags & CONTROL_BIT && frame->done < frame->length;

    if (ends_message(frame))
        return FALSE;
    for (guint i = 0; unsent < HELD_MAX && i < sieve->needles->len; i++) {
        if (ends_within(sieve->tail, sieve->needles->pdata[i]) ||
            (in_control && ends_within(sieve->control_tail, sieve->needles->pdata[i])))
            return TRUE;
    }
    return FALSE;
}
