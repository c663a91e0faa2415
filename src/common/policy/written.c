/*
 * Settings as people write them, which may name a preset. This is apart from settings.c so that a
 * program that only loads a stored policy links no reader of the package tools' files.
 */
#include "policy/presets.h"
#include "policy/settings.h"

gboolean cordon_setting_apply_written(const CordonSetting *setting, CordonPolicy *policy,
                                      const char *value, const char *folder, GError **error)
{
    gboolean allow = g_str_equal(setting->name, "allow");

    if (value && (allow || g_str_equal(setting->name, "build-allow")) &&
        !cordon_preset_check_spelling(value, error))
        return FALSE;
    if (allow && value && value[0] == '@')
        return cordon_policy_add_preset(policy, value + 1, error);
    return cordon_setting_apply(setting, policy, value, folder, error);
}
