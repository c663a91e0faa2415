/*
 * Keys of a settings file, as profiles write them: names joined by dots, in which * and ? are
 * wildcards. A lone * also stands for each item of a list, and {project} for the project's path.
 */
#pragma once

#include "base/json.h"

/* @key spells out where @value is. Returns: whether it stays. */
typedef gboolean (*CordonKeyFunc)(json_t *value, const char *key, gpointer data);

/* Calls @func for each value in @settings that @pattern names. */
void cordon_keys_visit(json_t *settings, const char *pattern, const char *project,
                       CordonKeyFunc func, gpointer data);

/* Calls @func for each member or item of @parent, which is at @key. */
void cordon_keys_visit_members(json_t *parent, const char *key, CordonKeyFunc func, gpointer data);

/* Returns: a new object that shares with @settings the values that the list @patterns names. */
json_t *cordon_keys_pick(json_t *settings, json_t *patterns, const char *project);

/* Lays @over on @settings. Objects are merged, and with @join lists are too. */
void cordon_keys_merge(json_t *settings, json_t *over, gboolean join);

/* Takes out of @over each value that would replace one of another type in @settings. */
void cordon_keys_drop_misfits(json_t *over, const json_t *settings);
