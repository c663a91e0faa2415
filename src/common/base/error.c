#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(cordon_error, cordon_error)

gboolean cordon_fail(GError **error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CORDON_ERROR, CORDON_ERROR_FAILED, format, args));
    va_end(args);
    return FALSE;
}

gboolean cordon_fail_as(GError **error, CordonErrorCode code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(CORDON_ERROR, (int)code, format, args));
    va_end(args);
    return FALSE;
}

gboolean cordon_fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list args;

    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    g_set_error(error, CORDON_ERROR, cause == ENOENT ? CORDON_ERROR_NOT_FOUND : CORDON_ERROR_FAILED,
                "%s: %s%s", what, g_strerror(cause),
                cause == ENOSPC ? "; free some space, for example with `cordon prune`" : "");
    errno = cause;
    return FALSE;
}

CordonErrorCode cordon_error_code(const GError *error)
{
    return error->domain == CORDON_ERROR ? (CordonErrorCode)error->code : CORDON_ERROR_FAILED;
}
