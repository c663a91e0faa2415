/*
 * Debian signs with the keys of two releases, so gpgv may not know them all, and its exit status
 * says nothing. As apt does, this cuts the text from the signatures first: whatever else a mirror
 * wraps around them, a good signature is then one over the very bytes that are used.
 */
#include "image/signature.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"

#define OPENING "-----BEGIN PGP SIGNED MESSAGE-----\n"
#define SIGNATURES "\n-----BEGIN PGP SIGNATURE-----\n"

enum {
    STATUS_MAX = 1024 * 1024,
    LINE_BYTES_MAX = 4096
};

static gboolean says(const CordonOutput *output, const char *words)
{
    g_autofree char *pattern = g_strdup_printf("^\\[GNUPG:\\] (%s) ", words);

    return g_regex_match_simple(pattern, g_bytes_get_data(output->out, NULL),
                                G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF | G_REGEX_RAW, 0);
}

static gboolean judge(const CordonOutput *output, GError **error)
{
    if (says(output, "BADSIG"))
        return cordon_fail(error, "it has a bad signature; use another mirror");
    if (says(output, "GOODSIG") && says(output, "VALIDSIG"))
        return TRUE;
    if (says(output, "EXPKEYSIG|EXPSIG|REVKEYSIG"))
        return cordon_fail(error, "the key that signed it has expired; check this host's clock, "
                                  "or upgrade cordon");
    return cordon_fail(error,
                       "it has no signature by Debian's archive keys (%s); use another mirror",
                       output->err);
}

static gboolean run_gpgv(const char *signatures, const char *path, GError **error)
{
    g_autofree char *gpgv = cordon_find_program("gpgv", "gpgv", error);
    g_autofree char *keys = cordon_data_path("debian-keys.gpg"), *home = g_path_get_dirname(path);
    g_autoptr(GBytes) input = g_bytes_new_static(signatures, strlen(signatures));
    const CordonSpawn how = {
        .argv = CORDON_STRV(gpgv, "--homedir", home, "--keyring", keys, "--weak-digest", "SHA1",
                            "--status-fd", "1", "--quiet", "--", "-", path),
        .env = CORDON_STRV("LC_ALL=C"),
    };
    g_auto(CordonOutput) output = { 0 };

    return gpgv != NULL && cordon_run(&how, input, STATUS_MAX, &output, error) &&
           judge(&output, error);
}

/*
 * A signature over text does not cover a line's end: gpgv leaves out returns there, and all that
 * follows the first 20,000 bytes. It still calls the signature good.
 */
static gboolean is_signed_in_full(const char *text, const char *end)
{
    for (gsize column = 0; text < end; text++) {
        column = *text == '\n' ? 0 : column + 1;
        if (column > LINE_BYTES_MAX || (column > 0 && g_ascii_iscntrl(*text)))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_signature_verify(GBytes *release, const char *path, GError **error)
{
    g_autofree char *whole = g_strndup(g_bytes_get_data(release, NULL), g_bytes_get_size(release));
    const char *gap =
        whole != NULL && g_str_has_prefix(whole, OPENING) ? strstr(whole, "\n\n") : NULL;
    const char *end = gap != NULL ? strstr(gap + 2, SIGNATURES) : NULL;

    if (end == NULL)
        return cordon_fail(error, "it is not a signed index; check the mirror's URL, and that no "
                                  "proxy or login page answers in its place");
    if (!is_signed_in_full(gap + 2, end))
        return cordon_fail(error, "it has a control character or an overlong line, which a "
                                  "signature does not cover; use another mirror");
    return cordon_write_unsynced(path, gap + 2, (gsize)(end - gap - 2), error) &&
           run_gpgv(end + 1, path, error);
}
