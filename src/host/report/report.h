/* A workspace's record and changes as one HTML page that needs nothing else. */
#pragma once

#include "store/workspace.h"

GString *cordon_report(const CordonWorkspace *workspace, GError **error);
/* What the page says, but for the patch and the timeline, which `diff` and `log` print. */
json_t *cordon_report_json(const CordonWorkspace *workspace, GError **error);
