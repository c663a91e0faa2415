/* Inside the policy module: what each option means, and who may set it. */
#pragma once

#include "policy/policy-private.h"

typedef enum {
    CORDON_SETTING_TEXT,
    CORDON_SETTING_SWITCH,
    CORDON_SETTING_COUNT,
    CORDON_SETTING_SIZE,
    CORDON_SETTING_DURATION,
    CORDON_SETTING_LIST,  /* of strings */
    CORDON_SETTING_OTHER, /* a list of something that the parser makes */
} CordonSettingKind;

enum {
    CORDON_SETTING_PROJECT = 1 << 0,   /* a trusted cordon.yaml may set it */
    CORDON_SETTING_NARROWS = 1 << 1,   /* so may one not yet trusted, if that takes away */
    CORDON_SETTING_GRANTS = 1 << 2,    /* --untrusted drops it from the user's settings */
    CORDON_SETTING_HOST_PATH = 1 << 3, /* the value is made absolute */
};

typedef struct {
    const char *name;
    CordonSettingKind kind;
    gsize offset; /* in CordonPolicy */
    gboolean (*parse)(CordonPolicy *policy, const char *value, GError **error);
    guint flags;
} CordonSetting;

/* Ends with a NULL name. */
extern const CordonSetting cordon_settings[];
const CordonSetting *cordon_setting_find(const char *name);

/* Relative host paths start at @folder, or at the current folder if it is NULL. */
gboolean cordon_setting_apply(const CordonSetting *setting, CordonPolicy *policy, const char *value,
                              const char *folder, GError **error);
/* The same, where `allow` may also name a preset. */
gboolean cordon_setting_apply_written(const CordonSetting *setting, CordonPolicy *policy,
                                      const char *value, const char *folder, GError **error);

/* Whether applying @value can only take something away from @policy. */
gboolean cordon_setting_narrows(const CordonSetting *setting, const CordonPolicy *policy,
                                const char *value);

gboolean cordon_setting_parse_switch(const char *text, gboolean *on, GError **error);
char *cordon_setting_path(const char *path, const char *folder);

gboolean cordon_policy_add_hide(CordonPolicy *policy, const char *text, const char *label,
                                CordonHideScope scope, GError **error);
gboolean cordon_policy_bind_secret(CordonPolicy *policy, const char *name, const char *endpoint,
                                   const CordonSecretSource *source, GError **error);
/* The same for @path (nullable; with no final slash) and what is beneath it alone. */
gboolean cordon_policy_bind_secret_beneath(CordonPolicy *policy, const char *name,
                                           const char *endpoint, const char *path,
                                           const CordonSecretSource *source, GError **error);

/* Grants the registries whose tools @command names; if none, those of @project (may be NULL). */
void cordon_steps_imply_grants(CordonSteps *steps, const char *command, const char *project);

/* Adds what follows from the settings taken together, and checks that they agree. */
gboolean cordon_policy_settle(CordonPolicy *policy, GError **error);

/* Whose word a settings file is. */
typedef enum {
    CORDON_AUTHOR_USER,
    CORDON_AUTHOR_USER_WARY, /* under --untrusted */
    CORDON_AUTHOR_ABOVE,     /* the user's, about a folder above the project: it only narrows */
    CORDON_AUTHOR_PROJECT,   /* trusted */
    CORDON_AUTHOR_STRANGER,  /* a project's file that is not */
} CordonAuthor;

/* Applies one map of settings. @top: it is the top of config.yaml, where `projects` may stand. */
gboolean cordon_policy_apply_file(CordonPolicy *policy, const CordonYaml *map, CordonAuthor author,
                                  gboolean top, GError **error);
