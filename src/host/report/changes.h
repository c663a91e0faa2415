/* The report's account of a change set. */
#pragma once

#include "changes/changes.h"

void cordon_page_held(GString *page, const CordonChanges *changes);
gboolean cordon_page_changes(GString *page, const CordonChanges *changes, GError **error);
