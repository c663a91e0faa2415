/*
 * The kit: what the guest's home folder gets of the user's own set-up, and notes on what it does
 * not get. It is packed on the host before a machine starts, so `cordon plan` shows the same.
 */
#pragma once

#include "agent/profile.h"
#include "base/globs.h"
#include "policy/policy.h"
#include "project/scanner.h"

#include <sys/types.h>

typedef struct {
    GBytes *bytes;
    gboolean executable;
} CordonKitFile;

typedef struct {
    const CordonProfile *profile;
    const CordonAccess *access; /* nullable */
    CordonPolicy *policy; /* gains the MCP servers' secrets, and the project's own instructions */
    char *home;           /* the user's, with no links in it */
    CordonGlobs *credentials;
    CordonScanner *scanner;

    GHashTable *files;  /* a path in the guest's home folder -> CordonKitFile */
    gsize total;        /* their bytes */
    json_t *settings;   /* such a path -> its object, written once placeholders are known */
    json_t *blanks;     /* [string of those settings, secret whose placeholder is to follow it] */
    GPtrArray *brought; /* lines for the plan */
    GPtrArray *notes;   /* what stays behind, each with its fix; not escaped */
    gboolean has_memory;
    gboolean bare; /* nothing of the user's comes */
} CordonKit;

CordonKit *cordon_kit_new(const CordonProfile *profile, CordonPolicy *policy, GError **error);
void cordon_kit_free(CordonKit *kit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonKit, cordon_kit_free)

void cordon_kit_note(CordonKit *kit, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Lists the host's @path in the plan. */
void cordon_kit_list(CordonKit *kit, const char *path);
/* Returns: the host's @path as the user would write it. */
char *cordon_kit_show(const CordonKit *kit, const char *path);
/* Returns: the fix for a file that is not brought unasked. */
char *cordon_kit_advise_bring(const CordonKit *kit, const char *path);

/* Whether the links that lead from the host's @path may be followed. If not, that is noted. */
gboolean cordon_kit_check_links(CordonKit *kit, const char *path);
/* Adds the file @real, which has no links in it, as @path. If it may not come, that is noted. */
gboolean cordon_kit_add(CordonKit *kit, const char *real, const char *path);
/* Takes @bytes, and puts them in the place of what @path had. */
void cordon_kit_replace(CordonKit *kit, const char *path, GBytes *bytes);
/* Adds a file or a whole folder. Returns: the files, alternating as @real and @path above. */
GPtrArray *cordon_kit_add_tree(CordonKit *kit, const char *source, const char *path);

/* Returns: a string that is @prefix now, and in the guest has @secret's placeholder after it. */
json_t *cordon_kit_blank(CordonKit *kit, const char *prefix, const char *secret);
