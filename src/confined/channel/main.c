/*
 * cordon-channel: reads what a machine says, so that no process with the user's rights has to. It
 * opens nothing: all that it can reach is the descriptors that cordon gives it.
 */
#include "channel/machine.h"
#include "channel/terminal.h"

#include "base/confine.h"
#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

/* Every stream that a guest may open, with a full window in a buffer of twice that, takes half. */
#define MEMORY_MAX (1UL << 30)

static const struct {
    const char *name;
    int (*serve)(void);
} jobs[] = {
    { "machine", cordon_channel_serve_machine },
    { "terminal", cordon_channel_serve_terminal },
};

static gboolean confine(GError **error)
{
    /* A core file would put the guest's bytes on the disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#ifndef __SANITIZE_ADDRESS__
    /* This fails only if the limit is lower already. */
    setrlimit(RLIMIT_AS, &(struct rlimit){ MEMORY_MAX, MEMORY_MAX });
#endif
    return cordon_confine(&(CordonConfinement){ .role = CORDON_CONFINE_PUMP }, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc == 2 && g_str_equal(argv[1], CORDON_CONFINE_CHECK))
        return cordon_confine_check(CORDON_CONFINE_PUMP);
    signal(SIGPIPE, SIG_IGN);
    for (gsize i = 0; argc == 2 && i < G_N_ELEMENTS(jobs); i++) {
        if (g_str_equal(argv[1], jobs[i].name) && confine(&error))
            return jobs[i].serve();
    }
    g_printerr("cordon-channel: %s\n", error != NULL ? error->message : "cordon starts this");
    return CORDON_EXIT_FAILURE;
}
