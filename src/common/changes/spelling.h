/*
 * The usual file system of macOS, and ext4 with casefold, open a file under other spellings than
 * the one that they list: in another letter case or Unicode form. A guest's file system does not.
 */
#pragma once

#include <glib.h>

/* Remembers the folders that it has listed, so it is for one look at a project. */
typedef struct CordonSpeller CordonSpeller;

/* Borrows @root. */
CordonSpeller *cordon_speller_new(int root);
void cordon_speller_free(CordonSpeller *speller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSpeller, cordon_speller_free)

/* Returns: @path, with each name that leads somewhere spelled as its folder lists it. */
char *cordon_speller_spell(CordonSpeller *speller, const char *path);
/* Whether that differs from @path. */
gboolean cordon_speller_is_alias(CordonSpeller *speller, const char *path);
/*
 * Whether @path has a name like VSCODE~1 that its folder does not list. Windows' file systems, as
 * WSL mounts them, open .vscode by it, from the moment that there is one.
 */
gboolean cordon_speller_may_abbreviate(CordonSpeller *speller, const char *path);

/*
 * Adds to the set of files @vanishing the other spellings under which the paths @arriving would
 * meet them, as after a change of letter case. Returns: the set that owns those, and also has the
 * folders that change their spelling.
 */
GHashTable *cordon_speller_widen(CordonSpeller *speller, GHashTable *vanishing,
                                 const GPtrArray *arriving);

/* Returns: a folded path -> a GPtrArray of its spellings among @paths and the folders above them.
 */
GHashTable *cordon_spellings_index(const GPtrArray *paths);

/*
 * For names that become files wherever they are taken, as refs do: a table from
 * cordon_change_path_table(g_free), of the first spelling of @path and of each folder above it.
 */
void cordon_spellings_add(GHashTable *spellings, const char *path);
/* Returns: (transfer none): that spelling, or @path itself. */
const char *cordon_spellings_find(GHashTable *spellings, const char *path);
/*
 * Returns: @ref with each folder in its known spelling. Git cannot have one ref beneath another, so
 * the slash after a key of @refs becomes a dash.
 */
char *cordon_spellings_fit_ref(GHashTable *spellings, GHashTable *refs, const char *ref);
