/* The text of the steps is in the layer's cache key: to change it is to have everyone install
 * again. */
#include "agent/install.h"

#include "client/stack.h"
#include "wire/boot.h"

#include <string.h>

#define NEED_NPM \
    "command -v npm >/dev/null || { command -v apt-get >/dev/null && apt-get -qq update &&" \
    " apt-get -qq install --no-install-recommends nodejs npm && apt-get clean; } ||" \
    " { echo 'this image has no npm; install Node in it with setup:' >&2; exit 1; }"
#define NPM_INSTALL \
    "npm install --global --prefix \"$PREFIX\" --cache /tmp/npm --no-fund --no-update-notifier" \
    " \"$PACKAGE@$RELEASE\""
#define FIND_BASELINE "grep -qw avx2 /proc/cpuinfo || BASELINE=-baseline\n"
/* Older npm would download the program for every C library and processor, so just one is named. */
#define NPM_INSTALL_NATIVE \
    "getconf GNU_LIBC_VERSION >/dev/null 2>&1 || MUSL=-musl\n" \
    "%s" \
    "export npm_config_cache=/tmp/npm npm_config_update_notifier=false\n" \
    "case $RELEASE in [0-9]*) ;; *) RELEASE=$(npm view \"$PACKAGE@$RELEASE\" version) ;; esac\n" \
    "npm install --prefix \"$PREFIX\" --omit=optional --no-fund \"$PACKAGE@$RELEASE\"" \
    " \"%s@$RELEASE\"\n" \
    "ln -s node_modules/.bin \"$PREFIX/bin\""
/* From version 12 on npm skips install scripts, and so leaves a stub where the program should be.
 */
#define NPM_RUN_SCRIPTS "npm_config_dangerously_allow_all_scripts=true"

/* The program that has the profile's name must answer, or else one of those that were installed. */
#define CHECK \
    "[ -d \"$PREFIX/bin\" ] || [ -n \"$PACKAGE\" ] || exit 0\n" \
    "PATH=$PREFIX/bin:$PATH\n" \
    "set -- \"$PREFIX/bin/$0\"\n" \
    "[ -e \"$1\" ] || [ -L \"$1\" ] || set -- \"$PREFIX\"/bin/*\n" \
    "for program; do\n" \
    "  if \"$program\" --version || \"$program\" --help >/dev/null 2>&1; then exit 0; fi\n" \
    "done\n" \
    "exit 1"

/* Fills in $CPU as npm names the processor. @package is nullable. */
static char *package_for(const char *package, CordonArch arch)
{
    g_autoptr(GRegex) variable = g_regex_new("\\$(CPU\\b|\\{CPU\\})", 0, 0, NULL);
    const char *cpu = arch == CORDON_ARCH_AMD64 ? "x64" : "arm64";

    return package != NULL ? g_regex_replace_literal(variable, package, -1, 0, cpu, 0, NULL) : NULL;
}

static char *npm_step(const CordonProfile *profile, const char *package, CordonArch arch)
{
    g_autofree char *native = package_for(profile->native, arch);
    const char *baseline = arch == CORDON_ARCH_AMD64 ? FIND_BASELINE : "";
    g_autofree char *install = native != NULL
                                   ? g_strdup_printf(NPM_INSTALL_NATIVE, baseline, native)
                                   : g_strdup(NPM_INSTALL);

    /* A step's first line is what the user sees as progress. */
    return g_strdup_printf("# npm install %s@%s\n" NEED_NPM "\n%s", package, profile->release,
                           install);
}

static CordonImage *stack(const CordonProfile *profile, const CordonPolicy *policy, gboolean afresh,
                          GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    CordonArch arch = cordon_policy_arch(policy);
    g_autofree char *name = package_for(profile->npm, arch);
    g_autofree char *npm = name != NULL ? npm_step(profile, name, arch) : NULL;

    if (npm != NULL)
        g_strv_builder_add(builder, npm);
    g_strv_builder_addv(builder, (const char **)profile->install);
    g_auto(GStrv) steps = g_strv_builder_end(builder);

    g_autoptr(GStrvBuilder) grants = g_strv_builder_new();
    if (profile->npm != NULL)
        g_strv_builder_add_many(grants, "@npm", "@apt", NULL);
    g_strv_builder_addv(grants, (const char **)profile->install_allow);
    g_auto(GStrv) allow = g_strv_builder_end(grants);

    g_autofree char *prefix = g_strconcat("PREFIX=" CORDON_GUEST_AGENT_PREFIX, profile->name, NULL);
    g_autofree char *release = g_strconcat("RELEASE=", profile->release, NULL);
    g_autofree char *package = g_strconcat("PACKAGE=", name, NULL);
    CordonLayerRecipe recipe = { .title = profile->name,
                                 .steps = (const char *const *)steps,
                                 .allow = (const char *const *)allow,
                                 .env = (const char *const[]){ prefix, release, package, NULL },
                                 .aids = (const char *const[]){ NPM_RUN_SCRIPTS, NULL },
                                 .check = profile->check != NULL ? profile->check : CHECK,
                                 .afresh = afresh };

    return cordon_stack(policy, steps[0] != NULL ? &recipe : NULL, policy->project, error);
}

/* Its login is put, and its conversation looked for, where no devcontainer.json has moved them. */
static void keep_folders(json_t *env, const CordonProfile *profile)
{
    json_object_del(env, "HOME");
    for (char **moved = profile->moved; *moved != NULL; moved += 2) {
        const char *place = moved[1] + strlen("$");
        g_autofree char *variable = g_strndup(place, strcspn(place, "/"));

        json_object_set_new(env, variable, json_null());
    }
}

CordonImage *cordon_agent_image(const CordonProfile *profile, const CordonPolicy *policy,
                                GError **error)
{
    CordonImage *image = stack(profile, policy, FALSE, error);

    if (image != NULL && image->manner != NULL)
        keep_folders(json_object_get(image->manner, "env"), profile);
    return image;
}

gboolean cordon_agent_fetch(const char *name, const CordonPolicy *policy, gboolean afresh,
                            GError **error)
{
    g_autoptr(CordonProfile) profile = cordon_profile_load(name, error);
    g_autoptr(CordonImage) image = profile != NULL ? stack(profile, policy, afresh, error) : NULL;

    return image != NULL;
}
