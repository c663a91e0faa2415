#include "policy/units.h"

#include "base/error.h"

#include <string.h>

typedef struct {
    const char *names; /* each between spaces */
    double factor;
} Unit;

/* Every whole number up to this is exact as a double. */
#define LARGEST 0x1p53

/* Reads a number and its unit, and moves *text past them. */
static gboolean read_amount(const char **text, const Unit *units, double *amount)
{
    const char *start = *text, *end = start + strspn(start, G_CSET_DIGITS);
    gboolean fraction = *end == '.';

    if (end == start)
        return FALSE;
    if (fraction)
        end += 1 + strspn(end + 1, G_CSET_DIGITS);

    g_autofree char *number = g_strndup(start, (gsize)(end - start));
    end += strspn(end, " ");
    gsize length = strspn(end, G_CSET_a_2_z G_CSET_A_2_Z);
    g_autofree char *unit = g_ascii_strdown(end, (gssize)length);
    g_autofree char *word = g_strconcat(" ", unit, " ", NULL);

    *text = end + length + strspn(end + length, " ");
    /* "1.000" with no unit is a thousand to half the world. */
    if (length == 0) {
        *amount = g_ascii_strtod(number, NULL);
        return !fraction && !**text;
    }
    for (; units->names; units++) {
        if (strstr(units->names, word)) {
            *amount = g_ascii_strtod(number, NULL) * units->factor;
            return TRUE;
        }
    }
    return FALSE;
}

gboolean cordon_size_parse(const char *text, guint64 *bytes, GError **error)
{
    static const Unit units[] = {
        { " b ", 1 },
        { " k kb ki kib ", 0x1p10 },
        { " m mb mi mib ", 0x1p20 },
        { " g gb gi gib ", 0x1p30 },
        { " t tb ti tib ", 0x1p40 },
        { 0 },
    };
    double amount;

    if (!read_amount(&text, units, &amount) || *text || amount > LARGEST)
        return cordon_fail(error, "expected a size such as 512M, 4G or 1.5G");
    *bytes = (guint64)amount;
    return TRUE;
}

gboolean cordon_duration_parse(const char *text, guint64 *seconds, GError **error)
{
    static const Unit units[] = {
        { " s sec second seconds ", 1 },
        { " m min minute minutes ", 60 },
        { " h hour hours ", 3600 },
        { " d day days ", 86400 },
        { 0 },
    };
    double total = 0, amount;

    do {
        /* "1h30" could mean minutes or seconds. */
        if ((total > 0 && !text[strspn(text, G_CSET_DIGITS " ")]) ||
            !read_amount(&text, units, &amount) || total + amount > G_MAXINT32)
            return cordon_fail(error, "expected a time such as 90s, 30m or 1h30m");
        total += amount;
    } while (*text);
    *seconds = (guint64)total + ((double)(guint64)total < total);
    return TRUE;
}
