/* Reading and writing the entries of a git index. No object is opened for either. */
#pragma once

#include "git/repository.h"

/*
 * What an index has at one path is a text: a line "MODE ID STAGE" for each stage, without the last
 * newline. It is "" for nothing. A listing is a table from path to such a text, and owns both.
 */
GHashTable *cordon_index_listing_new(void);
/* Returns: (transfer none): the text at @path. */
const char *cordon_index_at(const GHashTable *listing, const char *path);
/* Adds a @record as `git ls-files --stage` prints it. */
void cordon_index_add_record(GHashTable *listing, const char *record);

/* Returns: the listing of the index that git is pointed at. */
GHashTable *cordon_index_read(const CordonRepository *repository, GError **error);
/* Gives each path of @listing its text there. The other entries stay, and so does sparseness. */
gboolean cordon_index_write(const CordonRepository *repository, GHashTable *listing,
                            GError **error);

gboolean cordon_index_is_unmerged(const char *text);
/* These two are of the first stage in @text. For nothing they are 0 and "". */
guint32 cordon_index_mode(const char *text);
char *cordon_index_object(const char *text);
