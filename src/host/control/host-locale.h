/* The host's time zone and locale, which a workspace takes over. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Returns: (transfer full): those of this process, to be kept among a workspace's facts. */
json_t *cordon_host_locale_describe(void);

/* Returns: the zone's TZif data, or NULL if @locale names none that can be read. */
GBytes *cordon_host_locale_read_zone(const json_t *locale);

/*
 * Returns: (transfer full): a value for TZ, or NULL if the guest's own zone will do. It will not
 * if the host has moved on since @locale, or has a rule such as JST-9, for which there is no file.
 */
char *cordon_host_locale_zone_override(const json_t *locale);
