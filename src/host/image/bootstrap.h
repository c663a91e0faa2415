/* Building the default image on this host. */
#pragma once

#include <glib.h>

/* Whether this host can build the default image. If not, @error says what to do. */
gboolean cordon_image_can_bootstrap(GError **error);

/* Builds the default image and its kernel. Unless @again, one that exists is left alone. */
gboolean cordon_image_bootstrap(gboolean again, GError **error);
