#include "sandbox-entry.h"

#include "sandbox-json.h"
#include "sandbox-order.h"

#include <errno.h>
#include <limits.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

/* @accounts is the text of /etc/passwd or /etc/group. */
static void add_account(CordonBuffer *json, const char *before, const char *accounts, unsigned id)
{
    char wanted[16], name[256], number[16];

    snprintf(wanted, sizeof wanted, "%u", id);
    for (const char *line = accounts; line != NULL; line = strchr(line + 1, '\n')) {
        if (sscanf(line, " %255[^:\n]:%*[^:\n]:%15[0-9]", name, number) == 2 &&
            strcmp(number, wanted) == 0) {
            json_add_string(json, before, name);
            return;
        }
        if (*line == '\0')
            break;
    }
    json_add_string(json, before, wanted);
}

static void add_owners(CordonBuffer *json, const struct stat *info)
{
    static char *users, *groups;

    if (users == NULL) {
        users = read_text("/etc/passwd");
        groups = read_text("/etc/group");
    }
    add_account(json, ",\"owner\":", users, info->st_uid);
    add_account(json, ",\"group\":", groups, info->st_gid);
}

static void add_permissions(CordonBuffer *json, mode_t mode)
{
    char text[] = "-rwxrwxrwx";

    text[0] = S_ISDIR(mode) ? 'd' : S_ISLNK(mode) ? 'L' : '-';
    for (int i = 0; i < 9; i++) {
        if (!(mode & (0400 >> i)))
            text[i + 1] = '-';
    }
    json_add_string(json, ",\"permissions\":", text);
}

static void add_time(CordonBuffer *json, struct timespec when)
{
    const time_t latest = 253402300799; /* of the year 9999, past which the clients fail */
    time_t seconds = when.tv_sec < 0 ? 0 : when.tv_sec > latest ? latest : when.tv_sec;
    char text[32];
    struct tm parts;

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
    json_add_new(json, format(",\"modifiedTime\":\"%s.%09ldZ\"", text, when.tv_nsec));
}

void each_metadata(const char *path, void (*visit)(const char *, const char *, void *), void *data)
{
    char names[XATTR_LIST_MAX];
    ssize_t size = listxattr(path, names, sizeof names);

    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        if (starts_with(names + at, METADATA))
            visit(path, names + at, data);
    }
}

static void add_one_metadata(const char *path, const char *name, void *data)
{
    CordonBuffer *json = data;
    char value[XATTR_SIZE_MAX + 1];
    ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);

    value[size > 0 ? size : 0] = '\0';
    json_add_string(json, json->data[json->length - 1] == '{' ? "" : ",", name + strlen(METADATA));
    json_add_string(json, ":", value);
}

void add_identity(CordonBuffer *json, const char *path, const char *type)
{
    json_add_string(json, "{\"name\":", strcmp(path, "/") == 0 ? path : strrchr(path, '/') + 1);
    json_add_string(json, ",\"path\":", path);
    json_add_string(json, ",\"type\":", type);
    json_add(json, ",\"metadata\":{");
    each_metadata(path, add_one_metadata, json);
    json_add(json, "}");
}

bool add_entry(CordonBuffer *json, const char *before, const char *path)
{
    struct stat info, target;
    char link[PATH_MAX] = "";

    if (lstat(path, &info) < 0)
        return false;
    if (!S_ISLNK(info.st_mode) || stat(path, &target) < 0)
        target = info;
    json_add(json, before);
    add_identity(json, path,
                 S_ISDIR(target.st_mode)   ? "FILE_TYPE_DIRECTORY"
                 : S_ISLNK(target.st_mode) ? "FILE_TYPE_SYMLINK"
                                           : "FILE_TYPE_FILE");
    json_add_new(json, format(",\"size\":\"%lld\",\"mode\":%u", (long long)info.st_size,
                              target.st_mode & 0777));
    add_permissions(json, info.st_mode);
    add_owners(json, &info);
    add_time(json, info.st_mtim);
    if (S_ISLNK(info.st_mode)) {
        autofree char *resolved = realpath(path, NULL);

        if (resolved != NULL || readlink(path, link, sizeof link - 1) > 0)
            json_add_string(
                json, ",\"isSymlink\":true,\"symlinkTarget\":", resolved != NULL ? resolved : link);
    }
    json_add(json, "}");
    return true;
}

void answer_entry(const char *path)
{
    cordon_autobuffer CordonBuffer json = { 0 };

    if (!add_entry(&json, "{\"entry\":", path))
        fail(errno == ENOTDIR ? CORDON_FAULT_NOT_FOUND : fault_of(errno), "cannot find %s: %s",
             path, strerror(errno));
    json_add(&json, "}");
    answer(&json);
}

void stat_file(void)
{
    answer_entry(order.path);
}

char *join_path(const char *folder, const char *name)
{
    return format("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
}

void walk_folder(const char *folder, uint64_t depth, void (*visit)(const char *, bool, void *),
                 void *data)
{
    autofree struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        autofree struct dirent *entry = entries[i];
        autofree char *path = join_path(folder, entry->d_name);
        bool enters = entry->d_type == DT_DIR && depth > 1;

        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        visit(path, enters, data);
        if (enters)
            walk_folder(path, depth - 1, visit, data);
    }
}

void need_folder(void)
{
    struct stat info;

    must(stat(order.path, &info) == 0, "find", order.path);
    if (!S_ISDIR(info.st_mode))
        fail(CORDON_FAULT_INVALID, "path is not a directory: %s", order.path);
}

static void list_entry(const char *path, bool enters, void *json)
{
    static const char *comma = "";

    (void)enters;
    if (add_entry(json, comma, path))
        comma = ",";
    if (((CordonBuffer *)json)->length > CHUNK)
        answer(json);
}

void list_entries(void)
{
    cordon_autobuffer CordonBuffer json = { 0 };

    need_folder();
    json_add(&json, "{\"entries\":[");
    walk_folder(order.path, order.number, list_entry, &json);
    json_add(&json, "]}");
    answer(&json);
}
