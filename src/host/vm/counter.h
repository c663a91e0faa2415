/* The time stamp counter of an emulated amd64 guest. */
#pragma once

#include <glib.h>

/* Its rate. That can take a twentieth of a second to measure. */
guint cordon_counter_khz(void);
