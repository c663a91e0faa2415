#include "vm/shape.h"

#include "base/error.h"

static const char *const accel_names[] = {
    [CORDON_ACCEL_AUTO] = "auto",
    [CORDON_ACCEL_KVM] = "kvm",
    [CORDON_ACCEL_HVF] = "hvf",
    [CORDON_ACCEL_TCG] = "tcg",
};

const char *cordon_accel_name(CordonAccel accel)
{
    return accel_names[accel];
}

gboolean cordon_accel_parse(const char *name, CordonAccel *accel, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(accel_names); i++) {
        if (g_strcmp0(name, accel_names[i]) == 0) {
            *accel = (CordonAccel)i;
            return TRUE;
        }
    }
    return cordon_fail(error, "the accelerator must be auto, kvm, hvf or tcg");
}

const char *cordon_accel_title(CordonAccel accel)
{
    return accel == CORDON_ACCEL_KVM ? "KVM" : accel == CORDON_ACCEL_HVF ? "HVF" : "emulation";
}
