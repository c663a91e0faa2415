#include "intake/references-tools.h"

#include "base/path.h"
#include "base/process.h"
#include "changes/path.h"
#include "intake/tool-configs.h"

#include <string.h>

static void add_nested(CordonReferences *references, const char *stem, const char *by)
{
    if (!cordon_references_claim(references, stem, "config"))
        return;

    g_autoptr(GPtrArray) paths = cordon_path_keys(references->survey->configs);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *folded = cordon_change_path_fold(paths->pdata[i]);

        if (cordon_tool_config_has_stem(folded, stem))
            cordon_references_add(references, paths->pdata[i], CORDON_NAMED_SCRIPT, by);
    }
}

static void add_nearby(CordonReferences *references, const CordonOrigin *origin, const char *stem)
{
    for (gsize i = 0; cordon_tool_config_suffixes[i] != NULL; i++) {
        g_autofree char *name = g_strconcat(stem, cordon_tool_config_suffixes[i], NULL);

        cordon_references_try(references, origin, name, CORDON_NAMED_SCRIPT);
    }
}

void cordon_references_read_tool(CordonReferences *references, const CordonOrigin *origin,
                                 const char *program)
{
    g_autofree char *name = g_strndup(program, strcspn(program, "@")); /* npx eslint@9 */

    for (gsize i = 0; cordon_tool_configs[i].program != NULL; i++) {
        if (!g_str_equal(name, cordon_tool_configs[i].program))
            continue;
        if (cordon_tool_configs[i].nested)
            add_nested(references, cordon_tool_configs[i].stem, origin->by);
        else
            add_nearby(references, origin, cordon_tool_configs[i].stem);
    }
}
