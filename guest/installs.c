/* Lets the user install programs for the whole machine, and then find them. */
#include "init.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#define PROFILE "/etc/profile.d/cordon-path.sh"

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

/* Debian's /etc/profile gives a login shell a PATH of its own. */
static void write_profile(void)
{
    make_folders("/etc/profile.d", 0);
    write_text(PROFILE, O_TRUNC,
               "if [ \"${HOME-}\" = " CORDON_GUEST_HOME " ]; then\n"
               "    PATH=" CORDON_GUEST_USER_PROGRAMS ":$PATH\n");
    for (size_t i = 0; i < LENGTH(variables); i++) {
        autofree char *line = format("    export %s=\"${%s-%s}\"\n", variables[i].name,
                                     variables[i].name, variables[i].value);

        write_text(PROFILE, O_APPEND, line);
    }
    write_text(PROFILE, O_APPEND, "fi\n");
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
    glob_t folders;

    if (glob(SHARED_FOLDERS, GLOB_BRACE, NULL, &folders) == 0) {
        for (size_t i = 0; i < folders.gl_pathc; i++) {
            if (lchown(folders.gl_pathv[i], CORDON_GUEST_UID, CORDON_GUEST_GID) < 0)
                break;
        }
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
