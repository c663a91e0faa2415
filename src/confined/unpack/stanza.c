/* The syntax of Debian's indexes: fields, versions, and the Release file. */
#include "unpack/catalog.h"

#include <stdio.h>

#include "base/error.h"

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');

    return end != NULL ? end + 1 : line + strlen(line);
}

char *cordon_stanza_field(const char *stanza, const char *name)
{
    gsize length = strlen(name);

    for (const char *line = stanza; *line != '\0'; line = next_line(line)) {
        if (strncmp(line, name, length) != 0 || line[length] != ':')
            continue;

        const char *start = line + length + 1, *end = next_line(start);
        while (*end == ' ' || *end == '\t')
            end = next_line(end);
        return g_strstrip(g_strndup(start, (gsize)(end - start)));
    }
    return g_strdup("");
}

/* A tilde comes before the end of the text, then letters, then the rest. */
static int weight(char c)
{
    if (c == '\0' || g_ascii_isdigit(c))
        return 0;
    return c == '~' ? -1 : g_ascii_isalpha(c) ? c : (guchar)c + 256;
}

/* Text and numbers take turns. Numbers may be of any length. */
static int compare_part(const char *a, const char *b)
{
    while (*a != '\0' || *b != '\0') {
        for (; weight(*a) != 0 || weight(*b) != 0; a++, b++) {
            if (weight(*a) != weight(*b))
                return weight(*a) - weight(*b);
        }
        a += strspn(a, "0");
        b += strspn(b, "0");

        gsize digits = strspn(a, G_CSET_DIGITS), others = strspn(b, G_CSET_DIGITS);
        int order = digits == others ? strncmp(a, b, digits) : digits < others ? -1 : 1;
        if (order != 0)
            return order;
        a += digits;
        b += digits;
    }
    return 0;
}

/* Cuts EPOCH:UPSTREAM-REVISION in place. */
static void split_version(char *version, const char *parts[3])
{
    char *colon = strchr(version, ':'), *rest = colon != NULL ? colon + 1 : version;
    char *dash = strrchr(rest, '-');

    parts[0] = colon != NULL ? version : "";
    parts[1] = rest;
    parts[2] = dash != NULL ? dash + 1 : "";
    if (colon != NULL)
        *colon = '\0';
    if (dash != NULL)
        *dash = '\0';
}

int cordon_version_compare(const char *a, const char *b)
{
    g_autofree char *first = g_strdup(a), *second = g_strdup(b);
    const char *ours[3], *theirs[3];
    int order = 0;

    split_version(first, ours);
    split_version(second, theirs);
    for (gsize i = 0; order == 0 && i < G_N_ELEMENTS(ours); i++)
        order = compare_part(ours[i], theirs[i]);
    return order;
}

/* As in "Tue, 05 Jan 2027 23:52:43 UTC". */
static GDateTime *parse_date(const char *text)
{
    static const char months[] = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
    char day[3], month[4], year[5], time[9];

    if (sscanf(text, "%*3s, %2s %3s %4s %8s", day, month, year, time) != 4 ||
        strstr(months, month) == NULL)
        return NULL;

    g_autofree char *iso = g_strdup_printf(
        "%s-%02d-%sT%sZ", year, (int)(strstr(months, month) - months) / 4 + 1, day, time);
    return g_date_time_new_from_iso8601(iso, NULL);
}

/* A signature stays good for ever, so this is all that keeps a mirror from holding fixes back. */
static gboolean check_current(const char *release, const char *suite, GDateTime *now,
                              GError **error)
{
    g_autofree char *codename = cordon_stanza_field(release, "Codename");
    g_autofree char *until = cordon_stanza_field(release, "Valid-Until");
    g_autoptr(GDateTime) end = parse_date(until);

    if (!g_str_equal(codename, suite))
        return cordon_fail(error,
                           "the mirror gave the index of \"%.40s\" for %s; use another mirror",
                           codename, suite);
    if (*until != '\0' && (end == NULL || g_date_time_compare(end, now) < 0))
        return cordon_fail(error,
                           "the mirror's index of %s expired on %.40s; check this host's clock, or "
                           "use another mirror",
                           suite, until);
    return TRUE;
}

gboolean cordon_release_find_index(const char *release, CordonDebianArchive archive,
                                   const char *arch, GDateTime *now, CordonPoolFile *index,
                                   GError **error)
{
    const char *suite = cordon_debian_suite(archive);
    g_autofree char *files = cordon_stanza_field(release, "SHA256");
    g_autofree char *name = g_strdup_printf("main/binary-%s/Packages.xz", arch);
    g_autofree char *pattern = g_strdup_printf("^ *([0-9a-f]{64}) +([0-9]+) \\Q%s\\E$", name);
    g_autoptr(GRegex) line =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!check_current(release, suite, now, error))
        return FALSE;
    if (!g_regex_match(line, files, 0, &match))
        return cordon_fail(error, "the mirror's index of %s lists no packages for %s", suite, arch);

    g_autofree char *size = g_match_info_fetch(match, 2);
    *index = (CordonPoolFile){ archive, g_strdup_printf("dists/%s/%s", suite, name),
                               g_match_info_fetch(match, 1), g_ascii_strtoull(size, NULL, 10) };
    return TRUE;
}
