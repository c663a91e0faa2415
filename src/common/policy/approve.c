#include "policy/approve.h"

#include "base/text.h"
#include "policy/policy-private.h"

#include <string.h>

/* Returns: (nullable): why @glob cannot mean what its writer meant. */
static const char *find_slip(const char *glob)
{
    g_autofree char *home = g_strconcat(g_get_home_dir(), "/", NULL);
    g_autofree char *bounded = g_strconcat("/", glob, "/", NULL);

    if (*glob == '\0')
        return "is empty; remove it";
    if (*glob == '!')
        return "makes no exception; list only what you approve";
    if (g_str_has_prefix(glob, "~/") || g_str_has_prefix(glob, home) || strstr(bounded, "/../"))
        return "does not start at the project's root; write the path from there";
    if (strstr(glob, ", ") != NULL)
        return "looks like several patterns; put [ ] around them";
    if (g_regex_match_simple("\\\\[\\w.]", glob, G_REGEX_RAW, 0))
        return "has a backslash; write / between folders";
    if (g_regex_match_simple("^[\\x{2018}\\x{201c}]|\\{.*,.*\\}", glob, 0, 0))
        return "has curly quotes or braces, which match only themselves; write plain patterns";
    return NULL;
}

static gboolean add(GPtrArray *globs, const CordonYaml *node, const char *glob, GError **error)
{
    const char *slip = find_slip(glob);
    g_autofree char *shown = cordon_text_escape(glob);

    if (slip != NULL)
        return cordon_yaml_fail(node, error, "approve: \"%s\" %s", shown, slip);
    if (globs->len >= CORDON_POLICY_LIST_MAX)
        return cordon_yaml_fail(node, error, "approve: more than %d entries",
                                CORDON_POLICY_LIST_MAX);
    if (!g_ptr_array_find_with_equal_func(globs, glob, g_str_equal, NULL))
        g_ptr_array_add(globs, g_strdup(glob));
    return TRUE;
}

static gboolean add_lines(GPtrArray *globs, const CordonYaml *node, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(node->text, "\n", -1);

    for (gsize i = 0; lines[i] != NULL; i++) {
        const char *line = g_strstrip(lines[i]);

        if (*line != '\0' && *line != '#' && !add(globs, node, line, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_approve_read(GPtrArray *globs, const CordonYaml *node, GError **error)
{
    if (node->kind == CORDON_YAML_MAP)
        return cordon_yaml_fail(node, error, "approve: expected a list of patterns");
    if (node->joined)
        return cordon_yaml_fail(
            node, error,
            "approve: YAML runs these lines together as one value; start each with \"- \"");
    if (node->kind == CORDON_YAML_TEXT)
        return node->block ? add_lines(globs, node, error) : add(globs, node, node->text, error);
    for (guint i = 0; i < node->items->len; i++) {
        if (!cordon_approve_read(globs, node->items->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}
