#include "agent/kit-paths.h"

#include "agent/user-file.h"
#include "base/path.h"
#include "wire/boot.h"

#include <stdlib.h>
#include <string.h>

/* For what lies outside the user's home folder. */
#define ELSEWHERE ".host"

gboolean cordon_kit_is_shared(const CordonKit *kit, const char *real)
{
    for (guint i = 0; i < kit->policy->ro->len; i++) {
        if (cordon_path_is_within(real, kit->policy->ro->pdata[i]))
            return TRUE;
    }
    return cordon_path_is_within(real, kit->policy->project);
}

char *cordon_kit_expand(const CordonKit *kit, const char *text)
{
    static const char *const homes[] = { "~/", "$HOME/", "${HOME}/" };

    for (gsize i = 0; i < G_N_ELEMENTS(homes); i++) {
        if (g_str_has_prefix(text, homes[i])) {
            g_autofree char *whole = g_build_filename(kit->home, text + strlen(homes[i]), NULL);

            return g_canonicalize_filename(whole, "/");
        }
    }
    return text[0] == '/' ? g_canonicalize_filename(text, "/") : NULL;
}

char *cordon_kit_place(const CordonKit *kit, const char *path)
{
    g_autofree char *shown = cordon_kit_show(kit, path);

    for (char **usual = kit->profile->moved; *usual != NULL; usual += 2) {
        g_autofree char *moved = cordon_user_path(kit->profile, *usual);

        if (cordon_path_is_within(path, moved))
            return g_strconcat(*usual, path + strlen(moved), NULL);
    }
    return g_str_has_prefix(shown, "~/") ? g_strdup(shown + strlen("~/"))
                                         : g_strconcat(ELSEWHERE, path, NULL);
}

char *cordon_kit_fetch(CordonKit *kit, const CordonKitSource *source, const char *path,
                       const char *place)
{
    g_autofree char *real = realpath(path, NULL), *usual = cordon_kit_place(kit, path);

    if (real == NULL || cordon_kit_is_shared(kit, real))
        return g_steal_pointer(&real);
    if (g_hash_table_contains(kit->files, usual) && (place == NULL || !source->is_own))
        return g_build_filename(CORDON_GUEST_HOME, usual, NULL);
    if (!source->is_own) {
        g_autofree char *shown = cordon_kit_show(kit, path);
        g_autofree char *naming = cordon_kit_show(kit, source->path);
        g_autofree char *fix = cordon_kit_advise_bring(kit, path);

        cordon_kit_note(kit, "%s: %s names it, which a guest or a stranger could have written; %s",
                        shown, naming, fix);
        return NULL;
    }

    place = place != NULL ? place : usual;
    if (!cordon_kit_check_links(kit, path) || !cordon_kit_add(kit, real, place))
        return NULL;
    cordon_kit_list(kit, path);
    return g_build_filename(CORDON_GUEST_HOME, place, NULL);
}
