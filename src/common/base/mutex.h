#pragma once

#include <glib.h>

/* Holds a GMutex from here to the end of the block. */
#define CORDON_HOLD(mutex) \
    g_autoptr(GMutexLocker) held_lock G_GNUC_UNUSED = g_mutex_locker_new(mutex)
