/* Kernel modules: those needed to boot, and a modprobe, since an image need not have one. */
#include "init.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <linux/module.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifndef MODULE_INIT_COMPRESSED_FILE
#define MODULE_INIT_COMPRESSED_FILE 4
#endif

static bool load_file(const char *path, const char *parameters)
{
    autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    int flags = strstr(last_name(path), ".ko.") != NULL ? MODULE_INIT_COMPRESSED_FILE : 0;

    return fd >= 0 && (syscall(SYS_finit_module, fd, parameters, flags) == 0 || errno == EEXIST);
}

void modules_load_boot(void)
{
    glob_t files;

    if (glob("/modules/*", 0, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        /* There is no channel yet. What cannot do without the module will fail, and say so. */
        if (!load_file(files.gl_pathv[i], ""))
            perror(files.gl_pathv[i]);
        unlink(files.gl_pathv[i]);
    }
    globfree(&files);
}

/* Module names treat - and _ alike. */
static bool is_file_of(const char *path, const char *name)
{
    const char *file = last_name(path);

    for (; *name != '\0'; name++, file++) {
        if (*name != *file && !((*name == '-' || *name == '_') && (*file == '-' || *file == '_')))
            return false;
    }
    return starts_with(file, ".ko");
}

/* modules.dep lists all that a module needs, and the last has to be loaded first. */
static bool load_needed(char *list)
{
    for (char *space; (space = strrchr(list, ' ')) != NULL; *space = '\0') {
        if (space[1] != '\0' && !load_file(space + 1, ""))
            return false;
    }
    return true;
}

/* Returns the first line of @index whose path is the module's, after the colon if it has one. */
static char *find_module(char *index, const char *name, char **path)
{
    for (char *line; (line = strsep(&index, "\n")) != NULL;) {
        *path = strsep(&line, ":");
        if (is_file_of(*path, name))
            return line != NULL ? line : *path + strlen(*path);
    }
    return NULL;
}

static bool load_name(const char *name, const char *parameters)
{
    autofree char *modules = read_text("modules.dep");
    autofree char *built_in = read_text("modules.builtin");
    char *path;
    char *needed = find_module(modules, name, &path);

    if (needed != NULL)
        return load_needed(needed) && load_file(path, parameters);
    errno = ENOENT;
    return find_module(built_in, name, &path) != NULL;
}

/* Lines are "alias PATTERN MODULE", and every module that matches is tried. */
static bool load_alias(const char *alias, const char *parameters)
{
    autofree char *aliases = read_text("modules.alias");
    char *rest = aliases;
    bool loaded = false;

    errno = ENOENT;
    for (char *line; (line = strsep(&rest, "\n")) != NULL;) {
        const char *keyword = strsep(&line, " ");
        const char *pattern = strsep(&line, " ");

        if (line != NULL && strcmp(keyword, "alias") == 0 && fnmatch(pattern, alias, 0) == 0)
            loaded |= load_name(line, parameters);
    }
    return loaded;
}

static bool load(const char *name, const char *parameters)
{
    struct utsname system;

    uname(&system);
    autofree char *folder = format("/lib/modules/%s", system.release);
    return chdir(folder) == 0 &&
           (load_name(name, parameters) || (errno == ENOENT && load_alias(name, parameters)));
}

int modprobe_main(char **argv)
{
    CordonBuffer parameters = { 0 };
    bool quiet = false, unload = false;

    for (; *argv != NULL && **argv == '-'; argv++) {
        quiet |= strcmp(*argv, "-q") == 0;
        unload |= strcmp(*argv, "-r") == 0;
    }
    if (*argv == NULL) {
        fputs("usage: modprobe [-q] [-r] MODULE [PARAMETER]...\n", stderr);
        return 2;
    }

    const char *name = *argv++;
    for (; *argv != NULL; argv++) {
        cordon_buffer_append(&parameters, *argv, strlen(*argv));
        cordon_buffer_append(&parameters, " ", 1);
    }
    cordon_buffer_append(&parameters, "", 1);

    bool done = unload ? syscall(SYS_delete_module, name, O_NONBLOCK) == 0
                       : load(name, (const char *)parameters.data);
    if (!done && !quiet)
        fprintf(stderr, "modprobe: %s: %s\n", name, strerror(errno));
    cordon_buffer_clear(&parameters);
    return done ? 0 : 1;
}
