#pragma once

#include <glib.h>

/* Holds a GMutex, unless it is NULL, from here to the end of the block. */
#define CORDON_HOLD(mutex) g_autoptr(GMutexLocker) held_lock G_GNUC_UNUSED = cordon_hold(mutex)

static inline GMutexLocker *cordon_hold(GMutex *mutex)
{
    return mutex ? g_mutex_locker_new(mutex) : NULL;
}
