/* Tools that find their configuration by its name, where that configuration is code. */
#include "intake/references-private.h"

#include "base/process.h"
#include "changes/path.h"

#include <string.h>

static const char *const suffixes[] = { "js", "cjs", "mjs", "ts", "cts", "mts", NULL };

static const struct {
    const char *program, *stem;
    gboolean nested; /* looked for beside each file that it is given, so in any folder */
} configs[] = {
    { "eslint", "eslint.config.", TRUE },
    { "eslint", ".eslintrc.", TRUE },
    { "prettier", "prettier.config.", TRUE },
    { "prettier", ".prettierrc.", TRUE },
    { "pretty-quick", "prettier.config.", TRUE },
    { "pretty-quick", ".prettierrc.", TRUE },
    { "stylelint", "stylelint.config.", TRUE },
    { "stylelint", ".stylelintrc.", TRUE },
    { "markdownlint-cli2", ".markdownlint-cli2.", TRUE },
    { "markdownlint-cli2", ".markdownlint.", TRUE },
    { "cspell", "cspell.config.", TRUE },
    { "oxlint", "oxlint.config.", TRUE },
    { "xo", "xo.config.", TRUE },
    { "knip", "knip.config.", FALSE },
    { "jest", "jest.config.", FALSE },
    { "jest", "babel.config.", FALSE },
    { "vitest", "vitest.config.", FALSE },
    { "vitest", "vite.config.", FALSE },
    { "mocha", ".mocharc.", FALSE },
    { "playwright", "playwright.config.", FALSE },
    { "vite", "vite.config.", FALSE },
    { "vite", "postcss.config.", FALSE },
    { "webpack", "webpack.config.", FALSE },
    { "rollup", "rollup.config.", FALSE },
    { "tsup", "tsup.config.", FALSE },
    { "babel", "babel.config.", FALSE },
    { "babel", ".babelrc.", FALSE },
    { "postcss", "postcss.config.", FALSE },
    { "tailwindcss", "tailwind.config.", FALSE },
};

static gboolean is_config(const char *path, const char *stem)
{
    const char *name = cordon_change_path_name(path);

    return g_str_has_prefix(name, stem) && g_strv_contains(suffixes, name + strlen(stem));
}

gboolean cordon_references_is_nested_config(const char *path)
{
    for (gsize i = 0; i < G_N_ELEMENTS(configs); i++) {
        if (configs[i].nested && is_config(path, configs[i].stem))
            return TRUE;
    }
    return FALSE;
}

static void add_nested(CordonReferences *references, const char *stem, const char *by)
{
    if (!cordon_references_claim(references, stem, "config"))
        return;

    g_autoptr(GPtrArray) paths = cordon_path_keys(references->survey->configs);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *folded = cordon_change_path_fold(paths->pdata[i]);

        if (is_config(folded, stem))
            cordon_references_add(references, paths->pdata[i], CORDON_NAMED_SCRIPT, by);
    }
}

static void add_nearby(CordonReferences *references, const CordonOrigin *origin, const char *stem)
{
    for (gsize i = 0; suffixes[i] != NULL; i++) {
        g_autofree char *name = g_strconcat(stem, suffixes[i], NULL);

        cordon_references_try(references, origin, name, CORDON_NAMED_SCRIPT);
    }
}

void cordon_references_read_tool(CordonReferences *references, const CordonOrigin *origin,
                                 const char *program)
{
    g_autofree char *name = g_strndup(program, strcspn(program, "@")); /* npx eslint@9 */

    for (gsize i = 0; i < G_N_ELEMENTS(configs); i++) {
        if (!g_str_equal(name, configs[i].program))
            continue;
        if (configs[i].nested)
            add_nested(references, configs[i].stem, origin->by);
        else
            add_nearby(references, origin, configs[i].stem);
    }
}
