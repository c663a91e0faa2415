/*
 * What `setup:` and `prepare:` steps may reach when they have no `allow:`. A guess can only name a
 * registry's preset, which grants fetching and nothing else.
 */
#include "policy/settings.h"

#include <sys/stat.h>

static const struct {
    const char *preset;
    const char *programs[8], *files[8];
} registries[] = {
    { "@apt", { "apt", "apt-get" } },
    { "@npm", { "npm", "npx", "pnpm", "yarn", "corepack", "bun" }, { "package.json" } },
    { "@pip",
      { "pip", "pip3", "pipx", "uv", "poetry", "pdm", "pipenv" },
      { "requirements.txt", "pyproject.toml", "setup.py", "Pipfile.lock" } },
    { "@cargo", { "cargo" }, { "Cargo.toml" } },
    { "@go", { "go" }, { "go.mod" } },
    { "@maven",
      { "mvn", "mvnw", "gradle", "gradlew" },
      { "pom.xml", "build.gradle", "build.gradle.kts" } },
};

static gboolean names_any(char **words, const char *const *programs)
{
    for (; *programs; programs++) {
        if (g_strv_contains((const char *const *)words, *programs))
            return TRUE;
    }
    return FALSE;
}

static gboolean holds_any(const char *project, const char *const *files)
{
    for (; *files; files++) {
        g_autofree char *path = g_build_filename(project, *files, NULL);
        struct stat info;

        if (lstat(path, &info) == 0)
            return TRUE;
    }
    return FALSE;
}

static void grant(CordonSteps *steps, const char *preset)
{
    if (!g_ptr_array_find_with_equal_func(steps->allow, preset, g_str_equal, NULL))
        g_ptr_array_add(steps->allow, g_strdup(preset));
}

void cordon_steps_imply_grants(CordonSteps *steps, const char *command, const char *project)
{
    g_auto(GStrv) words = g_strsplit_set(command, " \t\n;&|()`\"'/", -1);
    gboolean named = FALSE;

    for (gsize i = 0; i < G_N_ELEMENTS(registries); i++) {
        if (names_any(words, registries[i].programs)) {
            grant(steps, registries[i].preset);
            named = TRUE;
        }
    }
    for (gsize i = 0; project && !named && i < G_N_ELEMENTS(registries); i++) {
        if (holds_any(project, registries[i].files))
            grant(steps, registries[i].preset);
    }
}
