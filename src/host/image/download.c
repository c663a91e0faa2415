#include "image/download.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

enum {
    RELEASE_MAX = 4 * 1024 * 1024,
    OUTPUT_MAX = 1024 * 1024,
    CURL_UNWRITABLE = 23,
    CURL_TOO_LARGE = 63
};

typedef struct {
    const CordonSources *sources;
    const CordonPoolFile *files; /* one with no digest may be smaller than its size */
    guint count;
    const char *folder;
} Batch;

static const char *name_of(const CordonPoolFile *file)
{
    return file->sha256 != NULL ? file->sha256 : "unverified";
}

static gboolean fail_file(const Batch *batch, const CordonPoolFile *file, const char *why,
                          GError **error)
{
    g_auto(GStrv) urls = cordon_sources_public(batch->sources);

    return cordon_fail(error, "cannot fetch %s/%s: %s; try again, or set another `%s:`",
                       urls[file->archive], file->path, why,
                       file->archive == CORDON_DEBIAN_MAIN ? "debian-mirror"
                                                           : "debian-security-mirror");
}

/* On standard input, as a mirror's URL may hold a password. A failure prints NUMBER STATUS TEXT. */
static GBytes *write_orders(const Batch *batch)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < batch->count; i++) {
        const CordonPoolFile *file = &batch->files[i];
        g_autofree char *mirror = g_strescape(batch->sources->urls[file->archive], NULL);
        g_autofree char *path = g_uri_escape_string(file->path, "/", FALSE);

        g_string_append_printf(text,
                               "%surl \"%s/%s\"\noutput %s\nmax-filesize %" G_GUINT64_FORMAT "\n"
                               "write-out \"%%{onerror}%u %%{exitcode} %%{errormsg}\\n\"\n",
                               i > 0 ? "next\n" : "", mirror, path, name_of(file), file->size, i);
        g_string_append(text, "fail\ngloboff\nlocation\nproto =http,https\nnetrc-optional\n"
                              "connect-timeout 30\nspeed-limit 100\nspeed-time 60\n"
                              "retry 2\nretry-delay 1\n");
    }
    return g_string_free_to_bytes(text);
}

/* Before 8.4, curl limits only an answer that states its length. */
static void limit_size(void *largest)
{
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, largest);
}

static gboolean explain(const Batch *batch, const CordonOutput *output, GError **error)
{
    const char *said = g_bytes_get_data(output->out, NULL);
    g_autofree char *line = g_strndup(said, strcspn(said, "\n"));
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    guint64 number;

    if (g_strv_length(words) < 3 ||
        !g_ascii_string_to_unsigned(words[0], 10, 0, batch->count - 1, &number, NULL))
        return cordon_fail(error, "curl failed with status %d: %s", output->status, output->err);

    gint64 status = g_ascii_strtoll(words[1], NULL, 10);
    g_autofree char *why = cordon_text_escape(words[2]);
    return fail_file(batch, &batch->files[number],
                     status == CURL_TOO_LARGE ? "it is larger than it should be"
                     : status == CURL_UNWRITABLE
                         ? "it is larger than it should be, or the disk is full"
                         : why,
                     error);
}

static gboolean run_curl(const Batch *batch, GError **error)
{
    g_autofree char *curl = cordon_find_program("curl", "curl", error);
    g_auto(GStrv) env = cordon_sources_add_proxies(g_get_environ());
    g_autoptr(GBytes) orders = write_orders(batch);
    struct rlimit largest = { 0 };
    const CordonSpawn how = {
        .argv = CORDON_STRV(curl, "--disable", "--silent", "--show-error", "--fail-early",
                            "--parallel", "--parallel-max", "8", "--config", "-"),
        .env = (const char *const *)env,
        .dir = batch->folder,
        .setup = limit_size,
        .data = &largest,
    };
    g_auto(CordonOutput) output = { 0 };

    for (guint i = 0; i < batch->count; i++)
        largest.rlim_cur = largest.rlim_max = MAX(largest.rlim_max, batch->files[i].size);
    return curl != NULL && cordon_run(&how, orders, OUTPUT_MAX, &output, error) &&
           (output.status == 0 || explain(batch, &output, error));
}

static GBytes *map(const Batch *batch, const CordonPoolFile *file, GError **error)
{
    g_autofree char *path = g_build_filename(batch->folder, name_of(file), NULL);
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, error);

    return mapped != NULL ? g_mapped_file_get_bytes(mapped) : NULL;
}

static gboolean verify(const Batch *batch, const CordonPoolFile *file, GError **error)
{
    g_autoptr(GBytes) bytes = map(batch, file, error);

    if (bytes == NULL)
        return FALSE;
    if (g_bytes_get_size(bytes) < file->size)
        return fail_file(batch, file, "it is truncated", error);

    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    return g_str_equal(digest, file->sha256) ||
           fail_file(batch, file, "it does not match the digest that Debian signed", error);
}

gboolean cordon_download_files(const CordonSources *sources, const GArray *files,
                               const char *folder, GError **error)
{
    const Batch batch = { sources, (const CordonPoolFile *)files->data, files->len, folder };

    if (!run_curl(&batch, error))
        return FALSE;
    for (guint i = 0; i < batch.count; i++) {
        if (!verify(&batch, &batch.files[i], error))
            return FALSE;
    }
    return TRUE;
}

GBytes *cordon_download_release(const CordonSources *sources, CordonDebianArchive archive,
                                const char *folder, GError **error)
{
    g_autofree char *path = g_strdup_printf("dists/%s/InRelease", cordon_debian_suite(archive));
    const CordonPoolFile file = { archive, path, NULL, RELEASE_MAX };
    const Batch batch = { sources, &file, 1, folder };
    g_autofree char *stored = g_build_filename(folder, name_of(&file), NULL);
    GBytes *bytes = run_curl(&batch, error) ? map(&batch, &file, error) : NULL;

    unlink(stored);
    return bytes;
}
