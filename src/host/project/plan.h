/* What a run could read, for `cordon plan`. */
#pragma once

#include "project/contents.h"

json_t *cordon_contents_plan_json(const CordonContents *contents);
/* Escaped lines. Unless @all, long lists are cut short and ordinary files only counted. */
char *cordon_contents_plan_text(const CordonContents *contents, gboolean all);
