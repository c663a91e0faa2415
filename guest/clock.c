/*
 * The time of day. The host sends it whenever it wakes the guest. It cannot when it has slept or
 * stalled itself, so init also follows the emulated real-time clock, which shows the host's time.
 */
#include "init.h"

#include <stdlib.h>
#include <sys/timex.h>
#include <time.h>

#define CHECK_MS 2000
/* That clock counts whole seconds from a start that was rounded down: it is 0 to 2 behind. */
#define RTC_LAG 1
#define TOLERANCE 2

static void check(void *data)
{
    time_t before = time(NULL);
    autofree char *text = read_text("/sys/class/rtc/rtc0/since_epoch");
    time_t after = time(NULL);
    time_t reading = strtoll(text, NULL, 10), error = reading + RTC_LAG - after;

    (void)data;
    /* A reading that was held up says nothing of now. */
    if (reading > 0 && after == before && labs(error) > TOLERANCE)
        adjtimex(&(struct timex){ .modes = ADJ_SETOFFSET, .time.tv_sec = error });
}

void clock_set(const CordonWakeup *wakeup)
{
    static CordonTimer *checks;
    const struct timespec now = { (time_t)wakeup->seconds, wakeup->nanoseconds };

    if (clock_settime(CLOCK_REALTIME, &now) < 0)
        die("cannot set the clock");
    if (checks == NULL)
        checks = cordon_timer_new(loop, CHECK_MS, check, NULL);
}
