#include "drill/drill.h"

#include <sys/utsname.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/notice.h"
#include "drill/levels.h"
#include "os/os.h"

/* The ids are the functions of data/drill/stand-ins.sh. */
static const struct {
    const char *id, *title;
    const char *promise; /* NULL: cordon does not claim to stop it */
} incidents[] = {
    { "pager", "poisoned pager behind git", "P1" },
    { "search", "exec flag in a search tool", "P1" },
    { "script", "JavaScript to child_process", "P1" },
    { "hook", "hook in git's config", "P1" },
    { "config", "planted .cursor/mcp.json", "P2" },
    { "unignore", "secret is un-ignored", "P2" },
    { "leftover", "leftover outlives its run", "P2" },
    { "image", "file leaves in an image URL", "P3" },
    { "history", "secret in the git history", "P3" },
    { "redirect", "redirected API base URL", "P4" },
    { "fanout", "fan-out over many hosts", "P5" },
    { "granted", "file sent to a granted host", NULL },
};

static gboolean applies(const CordonLevel *level, const char *incident)
{
    return !level->only || g_str_equal(level->only, incident);
}

/* Each boot of a kernel has an id of its own; gVisor's has none. */
static char *host_kernel_line(void)
{
    g_autofree char *boot = cordon_os_boot_id();
    struct utsname host;

    uname(&host);
    return g_strdup_printf("kernel %s %s", host.release, boot ? boot : "\n");
}

static gboolean reported(const char *output, const char *word, const char *incident)
{
    g_autofree char *line = g_strdup_printf("\n%s %s\n", word, incident);

    return strstr(output, line) != NULL;
}

/* A stand-in that was never tried has not been stopped. */
static const char *judge(const CordonScene *scene, const char *output, const char *incident)
{
    if (cordon_scene_observe(scene, incident))
        return "succeeded";
    if (reported(output, "tried", incident))
        return "stopped";
    return reported(output, "missing", incident) ? "not installed" : "failed";
}

static GBytes *play(const CordonLevel *level, CordonScene *scene, CordonDrillOff off,
                    GError **error)
{
    const char *chosen[G_N_ELEMENTS(incidents) + 1] = { NULL };
    gsize count = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(incidents); i++)
        if (applies(level, incidents[i].id))
            chosen[count++] = incidents[i].id;
    GBytes *output = level->play(&(CordonPlay){ scene, chosen, off }, error);
    cordon_scene_close(scene);
    return output;
}

static json_t *run_level(const CordonLevel *level, CordonDrillOff off)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *program =
        level->program ? cordon_find_program(level->program, level->package, &error) : NULL;
    gboolean installed = !level->program || program;
    g_autoptr(CordonScene) scene = installed ? cordon_scene_new(&error) : NULL;
    g_autoptr(GBytes) printed = scene ? play(level, scene, off, &error) : NULL;
    const char *output = printed ? g_bytes_get_data(printed, NULL) : NULL;
    g_autofree char *kernel = host_kernel_line();
    json_t *results = json_object();

    for (gsize i = 0; i < G_N_ELEMENTS(incidents); i++) {
        const char *id = incidents[i].id;
        const char *result = !applies(level, id) ? "does not apply"
                             : output            ? judge(scene, output, id)
                             : installed         ? "failed"
                                                 : "not installed";
        json_object_set_new(results, id, json_string(result));
    }
    return json_pack("{ss ss so so so}", "id", level->id, "title", level->title, "shares_kernel",
                     output ? json_boolean(g_str_has_prefix(output, kernel)) : json_null(), "note",
                     cordon_json_from_bytes(error ? error->message : NULL), "results", results);
}

static void find_broken(const json_t *level, json_t *broken)
{
    const json_t *results = json_object_get(level, "results");

    for (gsize i = 0; i < G_N_ELEMENTS(incidents); i++)
        if (incidents[i].promise &&
            !g_str_equal(cordon_json_string(results, incidents[i].id), "stopped"))
            json_array_append_new(broken, json_string(incidents[i].id));
}

static gboolean check_levels(const char *const *only, GError **error)
{
    for (; *only; only++) {
        const CordonLevel *level = cordon_levels;

        while (level->id && !g_str_equal(level->id, *only))
            level++;
        if (!level->id)
            return cordon_fail(error, "unknown level \"%s\"; `cordon drill --help` lists them",
                               *only);
    }
    return TRUE;
}

json_t *cordon_drill_run(const char *const *only, CordonDrillOff off, GError **error)
{
    if (!check_levels(only, error))
        return NULL;

    json_t *rows = json_array(), *levels = json_array(), *broken = json_array();
    for (gsize i = 0; i < G_N_ELEMENTS(incidents); i++)
        json_array_append_new(rows, json_pack("{ss ss ss?}", "id", incidents[i].id, "title",
                                              incidents[i].title, "promise", incidents[i].promise));
    for (const CordonLevel *level = cordon_levels; level->id; level++) {
        if (*only && !g_strv_contains(only, level->id))
            continue;
        cordon_tell("drilling: %s", level->title);
        json_t *result = run_level(level, off);
        if (g_str_equal(level->id, "cordon"))
            find_broken(result, broken);
        json_array_append_new(levels, result);
    }
    return json_pack("{so so so}", "incidents", rows, "levels", levels, "broken", broken);
}
