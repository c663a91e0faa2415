/* What a run could read, for `cordon plan`. */
#pragma once

#include "project/contents.h"

/* @credentials picks out the files that go in although they look like credentials. */
json_t *cordon_contents_plan_json(const CordonContents *contents, const CordonGlobs *credentials);
/* Escaped lines. Unless @all, long lists are cut short and ordinary files only counted. */
char *cordon_contents_plan_text(const CordonContents *contents, const CordonGlobs *credentials,
                                gboolean all);
