#include "intake/candidate.h"

#include <sys/stat.h>

void cordon_candidate_free(CordonCandidate *candidate)
{
    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        g_free(candidate->blob[side]);
        g_clear_pointer(&candidate->bytes[side], g_bytes_unref);
    }
    g_free(candidate->path);
    g_free(candidate->held);
    g_free(candidate);
}

gboolean cordon_candidate_is_package(const char *path)
{
    g_autofree char *name = cordon_change_path_fold(cordon_change_path_name(path));

    return g_str_equal(name, "package.json") || g_str_equal(name, "composer.json");
}

gboolean cordon_candidate_needs_bytes(const CordonCandidate *candidate, CordonSide side)
{
    guint32 mode = candidate->mode[side];

    return !candidate->read && (S_ISREG(mode) || S_ISLNK(mode)) &&
           (side == CORDON_NEW || cordon_candidate_is_package(candidate->path));
}

gboolean cordon_candidate_is_cut(const CordonCandidate *candidate, CordonSide side)
{
    GBytes *bytes = candidate->bytes[side];

    return (S_ISREG(candidate->mode[side]) || S_ISLNK(candidate->mode[side])) &&
           (bytes == NULL || g_bytes_get_size(bytes) > CORDON_CANDIDATE_SIZE_MAX);
}

void cordon_candidate_hold(CordonCandidate *candidate, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (candidate->held == NULL)
        candidate->held = g_strdup_vprintf(format, args);
    va_end(args);
}
