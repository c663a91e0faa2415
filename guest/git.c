/* The git settings that the host wrote for this workspace, which hold in every folder. */
#include "init.h"

#include <fcntl.h>
#include <string.h>

#define SYSTEM_SETTINGS "/etc/gitconfig"
#define SETTINGS RUNTIME "/gitconfig"

/* They are included, not copied, so that a layer never holds one user's name. */
void git_prepare(void)
{
    autofree char *text = read_text(SYSTEM_SETTINGS);

    if (strstr(text, SETTINGS) == NULL)
        write_text(SYSTEM_SETTINGS, O_APPEND, "\n[include]\n\tpath = " SETTINGS "\n");
}

void git_install(void)
{
    autofree char *text = read_text(RUN_PACK "/git/config");

    write_text(SETTINGS, O_TRUNC, text);
}
