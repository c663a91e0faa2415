/*
 * People keep these files in a dotfiles repository and link them into place, so a listed path is
 * followed. But a skill may be a stranger's clone: beneath a listed path the only links followed
 * are its direct entries that lead to a skill or to a Markdown file.
 */
#include "agent/comfort.h"

#include "agent/user-file.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/text.h"
#include "client/transfer.h"
#include "project/inventory.h"
#include "project/scanner.h"
#include "project/secret-names.h"
#include "wire/boot.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TOTAL_MAX (64u << 20)
#define DEPTH_MAX 16

typedef struct {
    int stream;
    const CordonGlobs *credentials;
    CordonScanner *scanner;
    gsize total;
    guint withheld, too_large;
} Copy;

static gboolean copy_entry(Copy *copy, const char *source, const char *path, guint depth);

static gboolean copy_file(Copy *copy, const char *source, const char *path, mode_t mode)
{
    cordon_autofd int fd = open(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) bytes = fd >= 0 ? cordon_read_all(fd, TOTAL_MAX - copy->total) : NULL;

    if (bytes == NULL) {
        copy->too_large++;
        return TRUE;
    }

    const char *secret =
        cordon_scanner_find(copy->scanner, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    if (secret != NULL) {
        cordon_tell("left out ~/%s: it holds %s; pass that with --secret instead", path, secret);
        return TRUE;
    }

    CordonWireRecord record = { .kind = CORDON_WIRE_FILE,
                                .mode = mode & S_IXUSR ? 0755 : 0644,
                                .size = g_bytes_get_size(bytes),
                                .path = path };
    copy->total += record.size;
    return cordon_wire_record_send(copy->stream, &record) &&
           cordon_wire_write(copy->stream, g_bytes_get_data(bytes, NULL), record.size);
}

static gboolean copy_folder(Copy *copy, const char *source, const char *path, guint depth)
{
    g_autoptr(GDir) folder = depth < DEPTH_MAX ? g_dir_open(source, 0, NULL) : NULL;

    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *inner_source = g_build_filename(source, name, NULL);
        g_autofree char *inner_path = g_build_filename(path, name, NULL);

        if (!g_str_equal(name, ".git") && !copy_entry(copy, inner_source, inner_path, depth + 1))
            return FALSE;
    }
    return TRUE;
}

static gboolean may_follow(const char *target, guint depth)
{
    g_autofree char *skill = g_build_filename(target, "SKILL.md", NULL);

    return depth == 0 || (depth == 1 && (g_str_has_suffix(target, ".md") ||
                                         g_file_test(skill, G_FILE_TEST_IS_REGULAR)));
}

static gboolean copy_entry(Copy *copy, const char *source, const char *path, guint depth)
{
    g_autofree char *real = realpath(source, NULL);
    struct stat info;

    if (real == NULL || lstat(real, &info) < 0)
        return TRUE;

    g_autofree char *real_name = g_path_get_basename(real);
    gboolean folder = S_ISDIR(info.st_mode);
    if ((!g_str_equal(real, source) && !may_follow(real, depth)) ||
        cordon_secret_names_match(copy->credentials, path, folder) ||
        cordon_secret_names_match(copy->credentials, real_name, folder)) {
        copy->withheld++;
        return TRUE;
    }
    if (folder)
        return copy_folder(copy, real, path, depth);
    return !S_ISREG(info.st_mode) || copy_file(copy, real, path, info.st_mode);
}

gboolean cordon_comfort_copy(const CordonSession *session, const CordonProfile *profile,
                             GError **error)
{
    g_autoptr(CordonGlobs) credentials = cordon_secret_names_load(error);
    g_autoptr(CordonScanner) scanner = credentials != NULL ? cordon_scanner_load(error) : NULL;
    cordon_autofd int stream =
        scanner != NULL ? cordon_put_begin(session, CORDON_GUEST_HOME, error) : -1;
    Copy copy = { stream, credentials, scanner };

    if (stream < 0)
        return FALSE;
    for (char **paths = profile->comfort; *paths != NULL; paths++) {
        g_autofree char *source = cordon_user_path(profile, *paths);

        if (!copy_entry(&copy, source, *paths, 0))
            return cordon_fail_errno(error, "cannot copy ~/%s into the guest", *paths);
    }
    if (copy.withheld > 0)
        cordon_tell("left out of your instructions and skills: %u credential%s or link%s",
                    copy.withheld, cordon_text_plural(copy.withheld),
                    cordon_text_plural(copy.withheld));
    if (copy.too_large > 0)
        cordon_tell("left out of your instructions and skills: %u file%s unreadable or past 64 MiB",
                    copy.too_large, cordon_text_plural(copy.too_large));
    return cordon_put_end_home(stream, error);
}
