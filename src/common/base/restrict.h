/* The system's means of confinement. Use cordon_confine(), which also sees that they work. */
#pragma once

#include "os/os.h"

#include <glib.h>

gboolean cordon_restrict(const CordonConfinement *confinement, GError **error);
