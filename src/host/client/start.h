/* The way into a new workspace. */
#pragma once

#include "client/session.h"

/*
 * Makes a workspace and starts it, first building whatever its image lacks. A disposable one dies
 * with this process.
 */
CordonSession *cordon_session_start(const CordonSessionSpec *spec, GError **error);
