/*
 * People keep these files in a dotfiles repository and link them into place, so a listed path is
 * followed. But a skill may be a stranger's clone: beneath a listed path the only links followed
 * are its direct entries that lead to a skill, a Markdown file or a script.
 */
#include "agent/kit.h"

#include "agent/authorship.h"
#include "agent/telltale.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "project/secret-names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#define TOTAL_MAX (64u << 20)
#define DEPTH_MAX 16
/* A project's settings could ask for any number. */
#define NOTES_MAX 200

static void file_free(gpointer data)
{
    CordonKitFile *file = data;

    g_bytes_unref(file->bytes);
    g_free(file);
}

CordonKit *cordon_kit_new(const CordonProfile *profile, CordonPolicy *policy, GError **error)
{
    g_autoptr(CordonKit) kit = g_new0(CordonKit, 1);
    char *home = realpath(g_get_home_dir(), NULL);

    kit->profile = profile;
    kit->policy = policy;
    kit->home = home != NULL ? home : g_strdup(g_get_home_dir());
    kit->files = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, file_free);
    kit->settings = json_object();
    kit->blanks = json_array();
    kit->brought = g_ptr_array_new_with_free_func(g_free);
    kit->notes = g_ptr_array_new_with_free_func(g_free);
    kit->credentials = cordon_secret_names_load(error);
    kit->scanner = kit->credentials != NULL ? cordon_scanner_load(error) : NULL;
    return kit->scanner != NULL ? g_steal_pointer(&kit) : NULL;
}

void cordon_kit_free(CordonKit *kit)
{
    g_free(kit->home);
    g_clear_pointer(&kit->credentials, cordon_globs_unref);
    g_clear_pointer(&kit->scanner, cordon_scanner_free);
    g_hash_table_unref(kit->files);
    json_decref(kit->settings);
    json_decref(kit->blanks);
    g_ptr_array_unref(kit->brought);
    g_ptr_array_unref(kit->notes);
    g_free(kit);
}

/* Takes @line. */
static void add_once(GPtrArray *lines, char *line)
{
    if (g_ptr_array_find_with_equal_func(lines, line, g_str_equal, NULL))
        g_free(line);
    else
        g_ptr_array_add(lines, line);
}

void cordon_kit_note(CordonKit *kit, const char *format, ...)
{
    va_list args;

    if (kit->notes->len >= NOTES_MAX)
        return;
    va_start(args, format);
    add_once(kit->notes, g_strdup_vprintf(format, args));
    va_end(args);
}

void cordon_kit_list(CordonKit *kit, const char *path)
{
    add_once(kit->brought, cordon_kit_show(kit, path));
}

char *cordon_kit_show(const CordonKit *kit, const char *path)
{
    const char *home = cordon_path_is_within(path, kit->home) ? kit->home : g_get_home_dir();

    return cordon_path_is_within(path, home) ? g_strconcat("~", path + strlen(home), NULL)
                                             : g_strdup(path);
}

char *cordon_kit_advise_bring(const CordonKit *kit, const char *path)
{
    g_autofree char *name = g_strconcat(kit->profile->name, ".yaml", NULL);
    g_autofree char *profile = cordon_dir_path(CORDON_DIR_CONFIG, "agents", name, NULL);
    g_autofree char *shown = cordon_kit_show(kit, path), *where = cordon_kit_show(kit, profile);

    return g_strdup_printf("if the agent may read it, list %s under `bring:` in %s", shown, where);
}

static gboolean leave_out(CordonKit *kit, const char *path, const char *why, const char *fix)
{
    g_autofree char *shown = cordon_kit_show(kit, path);

    cordon_kit_note(kit, "%s: %s; %s", shown, why, fix);
    return FALSE;
}

gboolean cordon_kit_check_links(CordonKit *kit, const char *path)
{
    return !cordon_guest_could_redirect(kit->policy->project, path) ||
           leave_out(kit, path, "it leads through a link that a guest could have made",
                     "link it to the file itself");
}

static gboolean has_harmless_name(CordonKit *kit, const char *real, const char *path,
                                  gboolean folder)
{
    /* Of a folder above the home folder, the name says nothing. */
    const char *tail = real + (cordon_path_is_within(real, kit->home) ? strlen(kit->home) : 0);

    return (!cordon_secret_names_match(kit->credentials, path, folder) &&
            !cordon_secret_names_match(kit->credentials, tail + (tail[0] == '/'), folder)) ||
           leave_out(kit, real, "it is named like a credential",
                     "pass what it holds with --secret");
}

static gboolean has_harmless_bytes(CordonKit *kit, const char *real, GBytes *bytes)
{
    const char *text = g_bytes_get_data(bytes, NULL);
    const char *secret = cordon_scanner_find(kit->scanner, text, g_bytes_get_size(bytes));

    if (secret == NULL && cordon_telltale_in_file(real, text))
        secret = "a credential";
    g_autofree char *why = g_strconcat("it holds ", secret, NULL);
    return secret == NULL || leave_out(kit, real, why, "pass that with --secret instead");
}

gboolean cordon_kit_add(CordonKit *kit, const char *real, const char *path)
{
    if (g_hash_table_contains(kit->files, path))
        return TRUE;
    if (!has_harmless_name(kit, real, path, FALSE))
        return FALSE;

    cordon_autofd int fd = open(real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) bytes = fd >= 0 ? cordon_read_all(fd, TOTAL_MAX - kit->total) : NULL;
    struct stat info;

    if (bytes == NULL && errno == EFBIG)
        return leave_out(kit, real, "with it your set-up is past 64 MiB", "share it with --ro");
    if (bytes == NULL || fstat(fd, &info) < 0)
        return leave_out(kit, real, g_strerror(errno), "make it readable");
    if (!has_harmless_bytes(kit, real, bytes))
        return FALSE;

    kit->total += g_bytes_get_size(bytes);
    CordonKitFile file = { g_steal_pointer(&bytes), (info.st_mode & S_IXUSR) != 0 };
    g_hash_table_insert(kit->files, g_strdup(path), g_memdup2(&file, sizeof file));
    return TRUE;
}

void cordon_kit_replace(CordonKit *kit, const char *path, GBytes *bytes)
{
    const CordonKitFile *old = g_hash_table_lookup(kit->files, path);
    CordonKitFile file = { bytes, old != NULL && old->executable };

    g_hash_table_insert(kit->files, g_strdup(path), g_memdup2(&file, sizeof file));
}

static gboolean may_follow(const char *target, guint depth)
{
    g_autofree char *skill = g_build_filename(target, "SKILL.md", NULL);

    return depth == 0 ||
           (depth == 1 && (g_str_has_suffix(target, ".md") || cordon_is_script(target) ||
                           g_file_test(skill, G_FILE_TEST_IS_REGULAR)));
}

static void add_entry(CordonKit *kit, const char *source, const char *path, guint depth,
                      GPtrArray *added)
{
    g_autofree char *real = realpath(source, NULL);
    struct stat info;

    if (real == NULL || lstat(real, &info) < 0 ||
        (!g_str_equal(real, source) && !cordon_kit_check_links(kit, source)))
        return;
    if (!g_str_equal(real, source) && !may_follow(real, depth)) {
        leave_out(kit, source, "it is a link", "put a copy in its place");
    } else if (S_ISREG(info.st_mode) && cordon_kit_add(kit, real, path)) {
        g_ptr_array_add(added, g_steal_pointer(&real));
        g_ptr_array_add(added, g_strdup(path));
    } else if (S_ISDIR(info.st_mode) && depth < DEPTH_MAX &&
               has_harmless_name(kit, real, path, TRUE)) {
        g_auto(GStrv) names = cordon_list_folder(real, NULL);

        for (char **name = names; name != NULL && *name != NULL; name++) {
            g_autofree char *inner_source = g_build_filename(real, *name, NULL);
            g_autofree char *inner_path = g_build_filename(path, *name, NULL);

            if (!g_str_equal(*name, ".git"))
                add_entry(kit, inner_source, inner_path, depth + 1, added);
        }
    }
}

GPtrArray *cordon_kit_add_tree(CordonKit *kit, const char *source, const char *path)
{
    GPtrArray *added = g_ptr_array_new_with_free_func(g_free);

    add_entry(kit, source, path, 0, added);
    if (added->len > 0)
        cordon_kit_list(kit, source);
    return added;
}

json_t *cordon_kit_blank(CordonKit *kit, const char *prefix, const char *secret)
{
    json_t *string = json_string(prefix);

    json_array_append_new(kit->blanks, json_pack("[Os]", string, secret));
    return string;
}
