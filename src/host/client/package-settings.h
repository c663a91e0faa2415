/* The files that send a guest's package tools to the user's mirrors. */
#pragma once

#include "client/session.h"

/*
 * Writes them for the presets of @policy, which is not one read from JSON. What the guest has
 * in them already stays. With no mirror, nothing runs. A failure is only told.
 */
void cordon_package_settings_write(const CordonSession *session, const CordonPolicy *policy);

/* Takes them out again, so that no layer outlives the mirror that it was built with. */
gboolean cordon_package_settings_remove(const CordonSession *session, GError **error);
