/*
 * What cordon-intake hands back from a guest's streams other than a collection, and the checks on
 * it. Each check fails as cordon_intake_misbehaved() does.
 */
#pragma once

#include "changes/changes.h"
#include "changes/fingerprints.h"
#include "messages/intake.h"

#define CORDON_PARCEL_HEADER "cordon parcel 1\n"
/* Before a glob: its files are kept only along with those of another. */
#define CORDON_PARCEL_EXTRA "/"
#define CORDON_HOME_UNWRITABLE "cannot write to the guest's home folder"

enum {
    CORDON_LOGIN_SIZE_MAX = 1 << 20,
    CORDON_TOKENS_SIZE_MAX = 48 * 1024,               /* all together; they travel in one message */
    CORDON_FINGERPRINTS_MAX = CORDON_TOKENS_SIZE_MAX, /* none has more spellings than bytes */
    CORDON_STREAM_RECORDS_MAX = 1000000,
    CORDON_TITLE_MAX = 600,
    CORDON_SESSIONS_MAX = 50,
};

/* The job "parcel-save" fills a file, whose @size must be that of a parcel within @limit. */
gboolean cordon_parcel_size_check(guint64 size, guint64 limit, GError **error);

/*
 * The job "conversation" gives {"sessions", "found"}. Returns: (nullable) (transfer none): the
 * first, of which each has a "title", a "time" in seconds, and an "id" that is a UUID or "".
 */
const json_t *cordon_sessions_read(const json_t *result);

/*
 * The job "login" gives {"tokens", "expiry"}, the latter in seconds since the epoch, or 0.
 * Returns: (transfer none): the tokens, each a word of visible ASCII.
 */
json_t *cordon_login_result_read(const json_t *result, gint64 *expiry, GError **error);

/* It also fills a file with their fingerprints. Returns: an array of CordonFingerprint. */
GArray *cordon_login_fingerprints_read(GBytes *file, GError **error);

/* What the guest has written at one path of its project. */
typedef struct {
    guint32 type;    /* S_IFREG for a file or link, S_IFDIR for anything else, or 0 */
    guint32 beneath; /* how many paths beneath it */
} CordonWritten;

/* The job "written" fills a file with one of those for each of the @count paths asked about. */
gboolean cordon_written_read(GBytes *file, guint count, CordonWritten *written, GError **error);

/* What the guest has at one path. */
typedef struct {
    guint32 mode;       /* of a file or link; else 0 */
    guint64 size;       /* at most the limit for that path, or CORDON_PATH_MAX for a link */
    gboolean too_large; /* a file past the limit; then mode and size are 0 */
} CordonVersion;

/*
 * The job "versions" gives {"versions"}, one for each of the @count @limits. Their bytes are in a
 * file, one after the other.
 */
gboolean cordon_versions_read(const json_t *result, const guint64 *limits, guint count,
                              CordonVersion *versions, GError **error);

/* What became, in the guest, of a ref that a sync sent. */
typedef enum {
    CORDON_FOLLOW_SAME, /* it has those commits already */
    CORDON_FOLLOW_MOVED,
    CORDON_FOLLOW_DIVERGED,
    CORDON_FOLLOW_BUSY, /* it could move, but is in use */
    CORDON_FOLLOWS
} CordonFollow;

extern const char *const cordon_follow_names[CORDON_FOLLOWS];

/* The job "followed" fills a file with a byte for each of the @count refs. */
gboolean cordon_followed_read(GBytes *file, guint count, CordonFollow *followed, GError **error);

/* How many files a copy lacks, and why. */
typedef struct {
    guint in_git, too_deep;
} CordonLeftBehind;

/*
 * The job "copy" gives {"in_git", "too_deep"}, and has @written a set. Returns: a set in the same
 * folder that has the new sides of those files, all at or beneath @target, and nothing else of it.
 */
CordonChanges *cordon_copy_result_read(const json_t *result, const CordonChanges *written,
                                       const char *target, CordonLeftBehind *left_behind,
                                       GError **error);
