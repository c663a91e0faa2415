/* Files that git stores encrypted. Private to this module. */
#pragma once

#include "project/inventory.h"

/* Withholds each file whose filter encrypts, as data/encrypting.txt tells. Runs no filter. */
gboolean cordon_filters_withhold(CordonInventory *inventory, GError **error);
