#include "base/restrict.h"

#include "base/error.h"
#include "base/seatbelt.h"

#include <stdlib.h>

gboolean cordon_restrict(const CordonConfinement *confinement, GError **error)
{
    g_auto(CordonSeatbelt) seatbelt = { 0 };
    g_autofree char *complaint = NULL;

    if (!cordon_seatbelt_write(&seatbelt, confinement, realpath, error))
        return FALSE;
    if (cordon_os_enter_seatbelt(seatbelt.profile, (const char *const *)seatbelt.parameters,
                                 &complaint) < 0)
        return cordon_fail(error,
                           "macOS refused cordon's Seatbelt profile, as it does inside another "
                           "sandbox: %s",
                           g_strchomp(complaint));
    return TRUE;
}
