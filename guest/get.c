/* The GET and LAYER services, which both send whole trees. */
#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What init or this one workspace put there, and so has no place in a layer. */
static const char *const not_in_layers[] = {
    "root/etc/hostname",
    "root/etc/hosts",
    "root/etc/resolv.conf",
    "root/etc/ssl/certs/cordon.pem",
    "root/tmp",
    "root/usr/local/sbin/modprobe",
    "root/usr/local/share/ca-certificates/cordon.crt",
    "project/.git",
};

typedef struct {
    Sender *sender;
    bool layer, settled;
    void *linked; /* a tsearch() tree of the Linked files sent so far */
} Walk;

typedef struct {
    ino_t inode;
    char path[];
} Linked;

static void send_tree(Walk *walk, int parent, const char *name, const char *path);

static int compare_inodes(const void *a, const void *b)
{
    ino_t first = ((const Linked *)a)->inode, second = ((const Linked *)b)->inode;

    return (first > second) - (first < second);
}

/* Returns the path under which this file was sent before, or remembers @path for it. */
static const char *earlier_name(Walk *walk, const char *path, const struct stat *info)
{
    size_t size = strlen(path) + 1;
    Linked *file = cordon_alloc(sizeof *file + size);

    file->inode = info->st_ino;
    memcpy(file->path, path, size);

    Linked **found = tsearch(file, &walk->linked, compare_inodes);
    if (found != NULL && *found == file)
        return NULL;
    free(file);
    return found != NULL ? (*found)->path : NULL;
}

static void send_contents(Walk *walk, int fd, const char *path)
{
    DIR *entries = list_folder(fd);

    if (entries == NULL) {
        send_error(walk->sender, path);
        return;
    }
    for (const char *name; !walk->sender->failed && (name = next_name(entries)) != NULL;) {
        autofree char *child = join(path, name);

        send_tree(walk, fd, name, child);
    }
    closedir(entries);
}

static void send_folder(Walk *walk, int parent, const char *name, const char *path,
                        const struct stat *info)
{
    autofd int fd = open_folder(parent, name);
    autofree char *redirect = walk->layer ? redirect_of(fd) : NULL;
    bool opaque = walk->layer && (redirect != NULL || is_opaque(fd));
    /* A layer cannot say that it was renamed. Its path there is that of its merged view. */
    autofd int merged = redirect != NULL ? open_folder(AT_FDCWD, path) : -1;

    send_entry(walk->sender, opaque ? CORDON_WIRE_OPAQUE : CORDON_WIRE_FOLDER, path, info, NULL);
    send_attributes(walk->sender, fd, path);
    send_contents(walk, redirect != NULL ? merged : fd, path);
}

static bool belongs_in_layer(const char *path)
{
    for (size_t i = 0; i < LENGTH(not_in_layers); i++) {
        if (strcmp(path, not_in_layers[i]) == 0)
            return false;
    }
    return true;
}

static void send_tree(Walk *walk, int parent, const char *name, const char *path)
{
    struct stat info;
    const char *earlier;

    if (walk->layer && !belongs_in_layer(path))
        return;
    if (strlen(path) > CORDON_PATH_MAX) {
        errno = ENAMETOOLONG;
        send_error(walk->sender, path);
    } else if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0) {
        if (errno != ENOENT && errno != ENOTDIR)
            send_error(walk->sender, path);
    } else if (S_ISDIR(info.st_mode)) {
        send_folder(walk, parent, name, path, &info);
    } else if (S_ISLNK(info.st_mode)) {
        send_link(walk->sender, parent, name, path, &info);
    } else if (!S_ISREG(info.st_mode)) {
        if (walk->layer && is_whiteout(&info))
            send_mark(walk->sender, CORDON_WIRE_REMOVE, path);
        else if (walk->layer && S_ISFIFO(info.st_mode))
            send_entry(walk->sender, CORDON_WIRE_PIPE, path, &info, NULL);
    } else if (walk->layer && info.st_nlink > 1 &&
               (earlier = earlier_name(walk, path, &info)) != NULL) {
        send_entry(walk->sender, CORDON_WIRE_HARDLINK, path, &info, earlier);
    } else if (!walk->settled || !is_being_written(parent, name)) {
        send_file(walk->sender, parent, name, path);
    }
}

void serve_get(Sender *sender, const CordonTreeRequest *request)
{
    autofree char *base_path = base_of(request);
    autofd int base = open(base_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Walk walk = { .sender = sender, .settled = request->flags & CORDON_TREE_SETTLED };

    for (const char *const *path = request->paths; base >= 0 && *path != NULL; path++) {
        if (strcmp(*path, ".") == 0)
            send_contents(&walk, base, "");
        else
            send_tree(&walk, base, *path, *path);
    }
    send_end(sender);
}

void serve_layer(Sender *sender, const CordonTreeRequest *request)
{
    Walk walk = { .sender = sender, .layer = true };

    (void)request;
    sender->with_attributes = true;
    kill_everything(NULL);
    trust_remove();
    links_copy_up();
    send_tree(&walk, AT_FDCWD, ROOT_UPPER, "root");
    send_tree(&walk, AT_FDCWD, PROJECT_UPPER, "project");
    send_end(sender);
    tdestroy(walk.linked, free);
}
