/* A workspace's record and changes as one HTML page that needs nothing else. */
#pragma once

#include "workspace/store.h"

GString *cordon_report(const CordonWorkspace *workspace, GError **error);
