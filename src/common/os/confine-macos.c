#include "os/os.h"

#include <glib.h>

/* In libSystem, and what Chromium and Firefox call, but in no public header. */
int sandbox_init_with_parameters(const char *profile, uint64_t flags,
                                 const char *const parameters[], char **error);
void sandbox_free_error(char *error);

bool cordon_os_can_restrict_paths(void)
{
    return true;
}

int cordon_os_enter_seatbelt(const char *profile, const char *const *parameters, char **complaint)
{
    char *words = NULL;

    if (sandbox_init_with_parameters(profile, 0, parameters, &words) == 0)
        return 0;
    *complaint = g_strdup(words != NULL ? words : g_strerror(errno));
    if (words != NULL)
        sandbox_free_error(words);
    return -1;
}
