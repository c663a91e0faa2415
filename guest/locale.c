/* The host's time zone and locale, as far as the image has not chosen its own. */
#include "init.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOCAL_TIME "/etc/localtime"
#define LOCALES "/usr/lib/locale/"
/* The archive's names come first, and fit in this. */
#define ARCHIVE_HEAD (128 * 1024)

static bool has_own_zone;
/* NAME=VALUE, each with its NUL. */
static CordonBuffer variables;

void locale_prepare(void)
{
    autofree char *zone = realpath(LOCAL_TIME, NULL);
    cordon_autobuffer CordonBuffer data = { 0 };
    glob_t all;

    /* To mark them is to look each up, so the template has them cached and a start reads no disk.
     */
    all = find_paths("{" LOCALES "*,/usr/share/zoneinfo/*/*}", GLOB_MARK);
    globfree(&all);
    has_own_zone = zone != NULL && read_file(zone, &data) && data.length > 0 &&
                   memmem(data.data, data.length, "\nUTC0\n", 6) == NULL;
}

/* A link, since many runtimes take the zone's name from where it leads. */
static void set_zone(const CordonSetup *setup)
{
    autofree char *usual = format("/usr/share/zoneinfo/%s", setup->zone);
    autofree char *own = format("/var/lib/cordon/zoneinfo/%s", setup->zone);
    autofree char *folder = format("%.*s", (int)(strrchr(own, '/') - own), own);
    autofree char *line = format("%s\n", setup->zone);
    bool known = access(usual, F_OK) == 0;

    /* This fails on a full scratch disk, whose work must be recoverable all the same. */
    if (!known && !(make_folders(folder, 0) &&
                    write_file(own, O_TRUNC, 0644, setup->zone_data, setup->zone_size)))
        return;
    replace_link(LOCAL_TIME, known ? usual : own);
    if (exists("/etc/timezone"))
        write_text("/etc/timezone", O_TRUNC, line);
}

static bool is_in_archive(const char *name)
{
    autofd int fd = open(LOCALES "locale-archive", O_RDONLY | O_CLOEXEC);
    autofree char *head = fd >= 0 ? cordon_alloc(ARCHIVE_HEAD) : NULL;
    ssize_t size = fd >= 0 ? read(fd, head, ARCHIVE_HEAD) : 0;

    return size > 0 && memmem(head, (size_t)size, name, strlen(name) + 1) != NULL;
}

/* glibc stores de_DE.UTF-8 as de_DE.utf8. */
static bool is_installed(const char *locale)
{
    autofree char *path = format(LOCALES "%s", locale);
    char *name = path + strlen(LOCALES), *to = strchrnul(name, '.');

    if (strcmp(locale, "C") == 0 || strcmp(locale, "POSIX") == 0 || strcmp(locale, "C.UTF-8") == 0)
        return true;
    for (const char *from = to; *from != '\0'; from++) {
        if (*from != '-')
            *to++ = (char)tolower((unsigned char)*from);
    }
    *to = '\0';
    return exists(path) || is_in_archive(name);
}

void locale_install(const CordonSetup *setup)
{
    bool is_utc = strcmp(last_name(setup->zone), "UTC") == 0;

    if (setup->zone_size > 0 && !is_utc && !has_own_zone)
        set_zone(setup);
    /* One that is missing would leave programs with plain ASCII, and a warning. */
    for (const char *const *entry = setup->locale; *entry != NULL; entry++) {
        const char *equals = strchr(*entry, '=');

        if (equals != NULL && is_installed(equals + 1))
            cordon_buffer_append(&variables, *entry, strlen(*entry) + 1);
    }
}

void locale_set_variables(const char *const *chosen)
{
    setenv("LANG", "C.UTF-8", 1);
    /* The host's LC_ALL must not beat a LANG that was asked for. */
    for (; *chosen != NULL; chosen++) {
        if (starts_with(*chosen, "LANG="))
            return;
    }
    for (char *entry = NULL; (entry = next_string(&variables, entry)) != NULL;)
        putenv(entry);
}
