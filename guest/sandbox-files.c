#include "sandbox-files.h"

#include "sandbox-entry.h"
#include "sandbox-holder.h"
#include "sandbox-json.h"
#include "sandbox-order.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

static uid_t owner(void)
{
    return order.flags & CORDON_SANDBOX_ROOT ? 0 : CORDON_GUEST_UID;
}

static void make_parents(const char *path)
{
    autofree char *partial = format("%s", path);

    for (char *slash = partial; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (!exists(partial))
            must(mkdir(partial, 0755) == 0 ? chown(partial, owner(), owner()) == 0
                                           : errno == EEXIST,
                 "make the directory", partial);
    }
}

void make_folder(void)
{
    autofree char *inside = join_path(order.path, "");

    if (exists(order.path)) {
        need_folder();
        fail(CORDON_FAULT_EXISTS, "directory already exists: %s", order.path);
    }
    make_parents(inside);
    answer_entry(order.path);
}

void move_file(void)
{
    must(exists(order.path), "find", order.path);
    make_parents(order.text);
    must(rename(order.path, order.text) == 0, "move", order.path);
    answer_entry(order.text);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    must(remove(path) == 0 || errno == ENOENT, "remove", path);
    return 0;
}

void remove_file(void)
{
    must(!exists(order.path) || nftw(order.path, remove_entry, 64, FTW_DEPTH | FTW_PHYS) == 0,
         "remove", order.path);
    answer_text("{}");
}

void send_content(void)
{
    autofd int fd = open(order.path, O_RDONLY | O_NOCTTY);

    must(fd >= 0 && copy_stream(fd, STDOUT_FILENO), "read", order.path);
}

static void remove_metadata(const char *path, const char *name, void *unused)
{
    (void)unused;
    removexattr(path, name);
}

static void receive_file(const char *path)
{
    cordon_autobuffer CordonBuffer bytes = { 0 };
    bool is_new = !exists(path);

    make_parents(path);
    autofd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0644);
    must(fd >= 0 && (!is_new || fchown(fd, owner(), owner()) == 0), "write", path);
    do
        must(cordon_packet_receive(STDIN_FILENO, CORDON_REQUEST_MAX, &bytes) &&
                 cordon_wire_write(fd, bytes.data, bytes.length),
             "write", path);
    while (bytes.length > 0);

    each_metadata(path, remove_metadata, NULL);
    for (const char *const *word = order.words; word[0] != NULL && word[1] != NULL; word += 2) {
        autofree char *name = format(METADATA "%s", word[0]);

        must(fsetxattr(fd, name, word[1], strlen(word[1]), 0) == 0, "set the metadata of", path);
    }
}

void receive_files(void)
{
    cordon_autobuffer CordonBuffer path = { 0 }, json = { 0 };

    json_add(&json, "[");
    while (cordon_packet_receive(STDIN_FILENO, CORDON_PATH_MAX, &path)) {
        cordon_buffer_append(&path, "", 1);
        receive_file((const char *)path.data);
        json_add(&json, json.length > 1 ? "," : "");
        add_identity(&json, (const char *)path.data, "file");
        json_add(&json, "}");
    }
    json_add(&json, "]");
    answer(&json);
}
