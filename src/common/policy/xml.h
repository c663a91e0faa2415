/* An XML file of settings as a tree. Attributes are dropped. */
#pragma once

#include "base/json.h"

/* Returns: the document. An element is {"": its text, stripped, NAME: [its children so named]}. */
json_t *cordon_xml_parse(const char *text, guint *line);

/* Returns: (transfer none): the first child of that name, or NULL. @element may be NULL. */
const json_t *cordon_xml_child(const json_t *element, const char *name);

/* Returns: (transfer none): that child's text, or NULL. */
const char *cordon_xml_text(const json_t *element, const char *name);

/* Returns: (transfer none): each @item in the child @list, as an array; or NULL. */
const json_t *cordon_xml_items(const json_t *element, const char *list, const char *item);
