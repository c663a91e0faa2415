#include "serve/fault.h"

static const struct {
    guint status;
    const char *name;
} faults[] = {
    [CORDON_FAULT_FAILED] = { 500, "internal" },
    [CORDON_FAULT_INVALID] = { 400, "invalid_argument" },
    [CORDON_FAULT_NOT_FOUND] = { 404, "not_found" },
    [CORDON_FAULT_EXISTS] = { 409, "already_exists" },
    [CORDON_FAULT_FORBIDDEN] = { 403, "permission_denied" },
    [CORDON_FAULT_FULL] = { 507, "resource_exhausted" },
    [CORDON_FAULT_NO_KEY] = { 401, "unauthenticated" },
    [CORDON_FAULT_TOO_LARGE] = { 413, "invalid_argument" },
    [CORDON_FAULT_LIMIT] = { 429, "resource_exhausted" },
    [CORDON_FAULT_UNSUPPORTED] = { 501, "unimplemented" },
    [CORDON_FAULT_GONE] = { 502, "unavailable" },
};

static GQuark domain(void)
{
    return g_quark_from_static_string("cordon-serve-error");
}

gboolean cordon_refuse(GError **error, CordonFault fault, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(domain(), (int)fault, format, arguments));
    va_end(arguments);
    return FALSE;
}

CordonFault cordon_fault_of(const GError *error)
{
    return error->domain == domain() ? (CordonFault)error->code : CORDON_FAULT_FAILED;
}

guint cordon_fault_status(CordonFault fault)
{
    return faults[fault].status;
}

const char *cordon_fault_name(CordonFault fault)
{
    return faults[fault].name;
}
