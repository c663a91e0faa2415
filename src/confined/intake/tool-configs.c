#include "intake/tool-configs.h"

#include "changes/path.h"

#include <string.h>

const char *const cordon_tool_config_suffixes[] = { "js", "cjs", "mjs", "ts", "cts", "mts", NULL };

const CordonToolConfig cordon_tool_configs[] = {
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
    { NULL },
};

gboolean cordon_tool_config_has_stem(const char *path, const char *stem)
{
    const char *name = cordon_change_path_name(path);

    return g_str_has_prefix(name, stem) &&
           g_strv_contains(cordon_tool_config_suffixes, name + strlen(stem));
}

gboolean cordon_tool_config_is_nested(const char *path)
{
    for (gsize i = 0; cordon_tool_configs[i].program != NULL; i++) {
        if (cordon_tool_configs[i].nested &&
            cordon_tool_config_has_stem(path, cordon_tool_configs[i].stem))
            return TRUE;
    }
    return FALSE;
}
