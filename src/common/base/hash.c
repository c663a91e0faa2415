/*
 * Collisions of g_str_hash() can be written down, and enough of them make a table take hours to
 * fill. This reads the string as a polynomial and evaluates it, modulo a prime, at a random point:
 * two strings agree at no more points than their length, out of 2^61. Seven bytes make a
 * coefficient, and since none is NUL, no two strings have the same ones.
 */
#include "base/hash.h"

#include "os/os.h"

#define COEFFICIENT_BYTES 7
#define PRIME_BITS 61
#define PRIME ((G_GUINT64_CONSTANT(1) << PRIME_BITS) - 1)

static guint64 random_point(void)
{
    static gsize point;

    if (g_once_init_enter(&point)) {
        guint64 bits;

        if (cordon_os_random(&bits, sizeof bits) < 0)
            g_error("the kernel gives no random numbers");
        g_once_init_leave(&point, bits % (PRIME - 1) + 1);
    }
    return point;
}

guint cordon_hash_string(gconstpointer string)
{
    guint64 point = random_point(), sum = 0;

    for (const guint8 *byte = string; *byte != '\0';) {
        guint64 coefficient = 0;

        for (int i = 0; i < COEFFICIENT_BYTES && *byte != '\0'; i++)
            coefficient = coefficient << 8 | *byte++;
        __uint128_t product = (__uint128_t)(sum + coefficient) * point;

        sum = ((guint64)(product & PRIME) + (guint64)(product >> PRIME_BITS)) % PRIME;
    }
    return (guint)sum;
}
