#include "changes/merge.h"
#include "base/bytes.h"

#include <sys/stat.h>

static CordonContent share(const CordonContent *content)
{
    return (CordonContent){ content->mode, content->bytes ? g_bytes_ref(content->bytes) : NULL };
}

static gboolean merge_bytes(GBytes *base, GBytes *host, GBytes *guest, CordonMergeLines merge_lines,
                            CordonMerge *outcome, GBytes **result, GError **error)
{
    if (cordon_bytes_equal(host, guest) || cordon_bytes_equal(base, host))
        *result = g_bytes_ref(guest);
    else if (cordon_bytes_equal(base, guest))
        *result = g_bytes_ref(host);
    else if (MAX(g_bytes_get_size(base), MAX(g_bytes_get_size(host), g_bytes_get_size(guest))) >
             CORDON_MERGE_SIZE_MAX)
        *outcome = CORDON_MERGE_IMPOSSIBLE;
    else
        return merge_lines(base, host, guest, outcome, result, error);
    return TRUE;
}

gboolean cordon_merge(const CordonContent *base, const CordonContent *host,
                      const CordonContent *guest, CordonMergeLines merge_lines,
                      CordonMerge *outcome, CordonContent *result, GError **error)
{
    g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);

    *outcome = CORDON_MERGE_CLEAN;
    *result = (CordonContent){ 0 };
    if (cordon_content_equal(base, host) || cordon_content_equal(host, guest)) {
        *result = share(guest);
    } else if (cordon_content_equal(base, guest)) {
        *result = share(host);
    } else if (!S_ISREG(host->mode) || !S_ISREG(guest->mode) || S_ISLNK(base->mode)) {
        *outcome = CORDON_MERGE_IMPOSSIBLE;
    } else {
        gboolean guest_kept_mode =
            cordon_mode_simplify(guest->mode) == cordon_mode_simplify(base->mode);

        result->mode = guest_kept_mode ? host->mode : guest->mode;
        return merge_bytes(S_ISREG(base->mode) ? base->bytes : nothing, host->bytes, guest->bytes,
                           merge_lines, outcome, &result->bytes, error);
    }
    return TRUE;
}
