/* What a machine is started for. It never changes while its supervisor lives. */
#pragma once

typedef enum {
    CORDON_KIND_RUN,     /* a disposable workspace, or the standby for one */
    CORDON_KIND_ERRAND,  /* cordon's own: nothing on its disk is the user's work */
    CORDON_KIND_CREATED, /* a lasting workspace, on its first start */
    CORDON_KIND_RESUMED, /* ...and on any later one */
    CORDON_KIND_SEALED,  /* an old disk, started only to be read: no network, no record */
    CORDON_KINDS
} CordonKind;

static inline int cordon_kind_is_lasting(CordonKind kind)
{
    return kind == CORDON_KIND_CREATED || kind == CORDON_KIND_RESUMED;
}
