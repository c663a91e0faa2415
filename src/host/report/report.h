/* A workspace's record and changes as one HTML page that needs nothing else. */
#pragma once

#include "store/workspace.h"

GString *cordon_report(const CordonWorkspace *workspace, GError **error);
