#include "intake/literal.h"

#include "base/bytes.h"
#include "base/file.h"
#include "intake/commits-blobs.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#define NO_BLOB "0000000000000000000000000000000000000000"
#define DIGITS G_CSET_DIGITS G_CSET_A_2_Z G_CSET_a_2_z "!#$%&()*+-;<=>?@^_`{|}~"
#define LENGTHS G_CSET_A_2_Z G_CSET_a_2_z

enum {
    LINE_BYTES = sizeof LENGTHS - 1,
    LINE_CHARACTERS = 1 + LINE_BYTES / 4 * 5 + 1,
    LINES = 1024
};

typedef struct {
    int fd;
    z_stream zip;
    guint8 packed[LINES * LINE_BYTES];
} Writer;

/* A letter for the length, and then five digits in base 85 for every four bytes. */
static char *put_line(char *out, const guint8 *bytes, gsize size)
{
    *out++ = LENGTHS[size - 1];
    for (gsize at = 0; at < size; at += 4, out += 5) {
        guint32 group = 0;

        for (gsize i = at; i < at + 4; i++)
            group = group << 8 | (i < size ? bytes[i] : 0);
        for (int digit = 4; digit >= 0; digit--, group /= 85)
            out[digit] = DIGITS[group % 85];
    }
    *out++ = '\n';
    return out;
}

static gboolean drain(Writer *writer)
{
    gsize size = sizeof writer->packed - writer->zip.avail_out;
    char text[LINES * LINE_CHARACTERS], *end = text;

    for (gsize at = 0; at < size; at += LINE_BYTES)
        end = put_line(end, writer->packed + at, MIN(size - at, LINE_BYTES));
    writer->zip.next_out = writer->packed;
    writer->zip.avail_out = sizeof writer->packed;
    return cordon_write_all(writer->fd, text, (gsize)(end - text));
}

static gboolean pack(const void *piece, gsize size, gpointer data)
{
    Writer *writer = data;

    writer->zip.next_in = piece;
    writer->zip.avail_in = (uInt)size;
    while (writer->zip.avail_in > 0) {
        deflate(&writer->zip, Z_NO_FLUSH);
        if (writer->zip.avail_out == 0 && !drain(writer))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_side(int fd, GBytes *bytes)
{
    g_autofree char *heading = g_strdup_printf("literal %zu\n", g_bytes_get_size(bytes));
    Writer writer = { fd, { .next_out = writer.packed, .avail_out = sizeof writer.packed } };

    errno = ENOMEM;

    gboolean ok =
        deflateInit(&writer.zip, Z_BEST_SPEED) == Z_OK &&
        cordon_write_all(fd, heading, strlen(heading)) &&
        cordon_bytes_walk(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), pack, &writer);
    for (int status = Z_OK; ok && status == Z_OK;) {
        status = deflate(&writer.zip, Z_FINISH);
        ok = drain(&writer);
    }
    deflateEnd(&writer.zip);
    return ok && cordon_write_all(fd, "\n", 1);
}

static char *id_of(const CordonContent *content)
{
    return content->mode != 0 ? cordon_blob_id(content->bytes, G_CHECKSUM_SHA1) : g_strdup(NO_BLOB);
}

gboolean cordon_literal_write(int fd, const CordonContent *old, const CordonContent *new)
{
    g_autofree char *from = id_of(old), *to = id_of(new);
    g_autofree char *heading = g_strdup_printf("index %s..%s\nGIT binary patch\n", from, to);

    return cordon_write_all(fd, heading, strlen(heading)) && write_side(fd, new->bytes) &&
           write_side(fd, old->bytes);
}
