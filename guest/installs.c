/* Lets the user install programs for the whole machine, and then find them. */
#include "init.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

/* It is read first, so that the image's own scripts can add to the PATH. */
#define PROFILE "/etc/profile.d/00-cordon-path.sh"

#define GIVEN_PATH "CORDON_PATH"

/* Where npm, Yarn, corepack and `make install` write. The user has sudo, so this opens nothing. */
#define SHARED_FOLDERS \
    "/usr/local/{,bin,etc,include,lib{,/node_modules{,/@*}},share{,/man{,/man?}}}"

static const struct {
    const char *name, *value;
} variables[] = {
    /* RubyGems' own choice has Ruby's version in it, and so could not be on the PATH. */
    { "GEM_HOME", CORDON_GUEST_HOME "/.gem" },
    { "PNPM_HOME", CORDON_GUEST_HOME "/.local/share/pnpm" },
};

/*
 * Debian's /etc/profile gives a login shell a PATH of its own. The one that the command was given
 * goes back in front of that, and no folder is repeated.
 */
static const char restore_path[] = "if [ -n \"${" GIVEN_PATH "-}\" ]; then\n"
                                   "    cordon_rest=$PATH: PATH=$" GIVEN_PATH "\n"
                                   "    while [ -n \"$cordon_rest\" ]; do\n"
                                   "        case :$PATH: in\n"
                                   "        *:\"${cordon_rest%%:*}\":*) ;;\n"
                                   "        *) PATH=$PATH:${cordon_rest%%:*} ;;\n"
                                   "        esac\n"
                                   "        cordon_rest=${cordon_rest#*:}\n"
                                   "    done\n"
                                   "    unset cordon_rest\n"
                                   "fi\n";

/* The home folder has a second name if devcontainer.json has a remoteUser. */
static void write_profile(void)
{
    make_folders("/etc/profile.d", 0);
    write_text(PROFILE, O_TRUNC,
               "if [ \"${HOME-}\" -ef " CORDON_GUEST_HOME " ]; then\n"
               "    PATH=" CORDON_GUEST_USER_PROGRAMS ":$PATH\n");
    for (size_t i = 0; i < LENGTH(variables); i++) {
        autofree char *line = format("    export %s=\"${%s-%s}\"\n", variables[i].name,
                                     variables[i].name, variables[i].value);

        write_text(PROFILE, O_APPEND, line);
    }
    write_text(PROFILE, O_APPEND, "fi\n");
    write_text(PROFILE, O_APPEND, restore_path);
}

/* An image without manuals lacks these, and then the packages of Java and PostgreSQL fail. */
static void make_manual_folders(void)
{
    for (int section = 1; section <= 8; section++) {
        autofree char *path = format("/usr/share/man/man%d", section);

        mkdir(path, 0755);
    }
}

void installs_prepare(void)
{
    glob_t folders = find_paths(SHARED_FOLDERS, 0);

    for (size_t i = 0; i < folders.gl_pathc; i++) {
        if (lchown(folders.gl_pathv[i], CORDON_GUEST_UID, CORDON_GUEST_GID) < 0)
            break;
    }
    globfree(&folders);
    write_profile();
    make_manual_folders();
}

void installs_set_variables(void)
{
    for (size_t i = 0; i < LENGTH(variables); i++)
        setenv(variables[i].name, variables[i].value, 1);
}

void installs_remember_path(void)
{
    const char *path = getenv("PATH");

    if (path != NULL)
        setenv(GIVEN_PATH, path, 1);
}
