/* Finding hidden files inside folders that stay out unread, so that copies of them are known. */
#pragma once

#include "project/inventory.h"

/* Fills inventory->buried. */
void cordon_buried_find(CordonInventory *inventory);
