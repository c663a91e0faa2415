#include "vm/counter.h"

#include <time.h>

#ifdef __x86_64__

typedef struct {
    guint64 ticks;
    double milliseconds;
} Instant;

/* Keeps the tightest of many readings, since any one of them may be interrupted. */
static Instant read_both_clocks(void)
{
    guint64 narrowest = G_MAXUINT64;
    Instant best = { 0 };

    for (int i = 0; i < 100; i++) {
        struct timespec now;
        guint64 before = __builtin_ia32_rdtsc();

        clock_gettime(CLOCK_MONOTONIC, &now);
        guint64 width = __builtin_ia32_rdtsc() - before;
        if (width < narrowest) {
            narrowest = width;
            best.ticks = before + width / 2;
            best.milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
        }
    }
    return best;
}

/* QEMU passes on the host's own counter. */
guint cordon_counter_khz(void)
{
    Instant start = read_both_clocks();

    g_usleep(G_USEC_PER_SEC / 20);
    Instant end = read_both_clocks();
    return (guint)((double)(end.ticks - start.ticks) / (end.milliseconds - start.milliseconds));
}

#else

/* On arm64 QEMU counts nanoseconds instead. */
guint cordon_counter_khz(void)
{
    return 1000 * 1000;
}

#endif
