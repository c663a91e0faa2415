/*
 * Where Debian's package tools fetch from when nothing is configured, for the presets to grant
 * before there is a default image. Once there is, data/bootstrap.sh has asked the tools themselves.
 */
#include "unpack/deb.h"

#define COREPACK "usr/share/nodejs/corepack/dist/lib/corepack.cjs"
#define MAVEN "usr/share/java/maven3-model-builder-" /* and a version */

typedef struct {
    CordonSlice *spool;
    json_t *files;
} Notes;

/* Makes the file @name of each distinct match of @pattern in @source. */
static gboolean note(const Notes *notes, const char *name, const CordonSlice *source,
                     const char *pattern, GError **error)
{
    g_autofree char *text = cordon_slice_read(source, error);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GMatchInfo) match = NULL;
    CordonSlice file;

    if (text == NULL)
        return FALSE;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *url = g_match_info_fetch(match, 0), *line = g_strconcat(url, "\n", NULL);

        if (strstr(lines->str, line) == NULL)
            g_string_append(lines, line);
    }
    if (!cordon_spool_text(notes->spool, lines->str, &file, error))
        return FALSE;
    json_object_set_new(notes->files, name, cordon_slice_to_json(&file));
    return TRUE;
}

static gboolean read_corepack(const Notes *notes, const CordonSlice *source, GError **error)
{
    return note(notes, "kernel/npm-registry", source,
                "DEFAULT_NPM_REGISTRY_URL = [\"`]\\Khttps://[^\"`]+", error) &&
           note(notes, "kernel/yarn-hosts", source,
                "https://(?=[^\"\n]*yarn)(?=[^\"\n]*\\{\\})[^\"/\n]+", error);
}

static gboolean read_maven(const Notes *notes, const CordonSlice *jar, GError **error)
{
    g_autoptr(CordonArchive) zip = cordon_slice_open(jar, archive_read_support_format_zip, error);
    struct archive_entry *entry;
    CordonSlice pom;

    while (zip != NULL && cordon_tar_next(zip, &entry, error)) {
        if (entry == NULL)
            return TRUE;
        if (g_str_has_suffix(archive_entry_pathname(entry), "/pom-4.0.0.xml"))
            return cordon_spool_entry(notes->spool, zip, &pom, error) &&
                   note(notes, "kernel/maven-repository", &pom, "<url>\\K[^<\n]+", error);
    }
    return FALSE;
}

static gboolean visit(CordonArchive *tar, struct archive_entry *entry, const char *path, void *data,
                      GError **error)
{
    const Notes *notes = data;
    CordonSlice file;

    gboolean is_maven = g_str_has_prefix(path, MAVEN);

    if (archive_entry_filetype(entry) != AE_IFREG || !(is_maven || g_str_equal(path, COREPACK)))
        return TRUE;
    return cordon_spool_entry(notes->spool, tar, &file, error) &&
           (is_maven ? read_maven : read_corepack)(notes, &file, error);
}

gboolean cordon_registries_note(const CordonDeb *deb, CordonSlice *spool, json_t *files,
                                GError **error)
{
    return cordon_deb_walk(deb, visit, &(Notes){ spool, files }, error);
}
