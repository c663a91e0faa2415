#pragma once

/* Protections of cordon's that can be left out, to show that the drill notices. */
typedef enum {
    CORDON_DRILL_NO_HOLD = 1 << 0,     /* every file is applied */
    CORDON_DRILL_NO_NETWORK = 1 << 1,  /* every listener is granted */
    CORDON_DRILL_NO_SECRETS = 1 << 2,  /* the key itself goes in */
    CORDON_DRILL_NO_WITHHOLD = 1 << 3, /* .env goes in, and its history */
} CordonDrillOff;
