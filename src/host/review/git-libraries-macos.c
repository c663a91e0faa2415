#include "review/git-libraries.h"

#include "base/seatbelt.h"

#include <stdlib.h>

/* Even /usr/bin/git only asks xcrun for the real one, which takes services that no job has. */
gboolean cordon_git_is_plain(const char *path G_GNUC_UNUSED)
{
    return FALSE;
}

void cordon_git_add_libraries(GStrvBuilder *files, const char *program)
{
    g_autofree char *real = realpath(program, NULL);

    cordon_seatbelt_add_installation(files, real != NULL ? real : program, "git-core");
}
