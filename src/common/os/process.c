#include "os/os.h"

#include <sys/random.h>

int cordon_os_allow_descriptors(rlim_t count)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return -1;
    /* macOS states no ceiling, but has one. */
    rlim_t most = limit.rlim_max == RLIM_INFINITY ? 1 << 16 : limit.rlim_max;

    for (count = count < most ? count : most; count > limit.rlim_cur; count -= count / 8) {
        if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, limit.rlim_max }) == 0)
            break;
        if (errno != EINVAL)
            return -1;
    }
    return 0;
}

int cordon_os_random(void *bytes, size_t size)
{
    return getentropy(bytes, size);
}
