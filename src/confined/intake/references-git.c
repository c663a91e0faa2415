/* What the user's git would run: hooks, as files or as settings, and any other setting's words. */
#include "intake/references-git.h"

#include "changes/path.h"
#include "intake/lent.h"
#include "intake/references-words.h"

#include <string.h>

#define BY_SETTINGS "git's configuration"

/* Adds the file, and where it leads, if they are in the project. The survey stays out of .git. */
static void add_file(CordonReferences *references, const CordonTrigger *file, CordonNaming naming,
                     const char *by)
{
    g_autofree char *plain = g_canonicalize_filename(file->name, "/");
    const CordonOrigin origin = { .by = by, .folder = "" };

    cordon_references_try(references, &origin, plain, naming);
    cordon_references_try(references, &origin, file->real, naming);
}

/* Hooks may lie outside the project, but they run at the top of their work tree, @top. */
static void read_hook(CordonReferences *references, const CordonTrigger *hook, const char *top)
{
    g_autofree char *inside = cordon_survey_resolve(references->survey, "", hook->name, FALSE);
    const char *by = cordon_references_keep(references, inside != NULL ? inside : hook->name);

    add_file(references, hook, CORDON_NAMED_SCRIPT, by);
    if (hook->text == NULL || !cordon_references_spend(references, strlen(hook->text)))
        return;

    const CordonOrigin origin = { by, top, NULL, cordon_references_kind(hook->name, hook->text) };
    cordon_references_read(references, &origin, hook->text);
}

static void read_setting(CordonReferences *references, const CordonTrigger *setting,
                         const char *top)
{
    g_autofree char *by = g_strdup_printf("%.80s in %s", setting->name, BY_SETTINGS);
    const CordonOrigin origin = { cordon_references_keep(references, by), top, NULL,
                                  CORDON_TEXT_SHELL };

    cordon_references_read(references, &origin, setting->text);
}

gboolean cordon_references_read_git(CordonReferences *references, const char *folder,
                                    GError **error)
{
    g_autofree char *root = g_build_filename(references->survey->changes->project, folder, NULL);
    g_autoptr(GPtrArray) triggers = cordon_lent_triggers(root, error);

    for (guint i = 0; triggers != NULL && i < triggers->len; i++) {
        const CordonTrigger *trigger = triggers->pdata[i];

        switch (trigger->kind) {
        case CORDON_TRIGGER_HOOKS:
            add_file(references, trigger, CORDON_NAMED_FOLDER, "git, as a hook");
            break;
        case CORDON_TRIGGER_HOOK:
            read_hook(references, trigger, folder);
            break;
        case CORDON_TRIGGER_SETTINGS:
            add_file(references, trigger, CORDON_NAMED_LEAF, BY_SETTINGS);
            break;
        case CORDON_TRIGGER_SETTING:
            read_setting(references, trigger, folder);
            break;
        }
    }
    return triggers != NULL;
}
