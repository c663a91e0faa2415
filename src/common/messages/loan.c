#include "messages/loan.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "changes/path.h"
#include "messages/intake.h"

/* clang-format off */
#define MEMBER(name) { #name, G_STRUCT_OFFSET(CordonProject, name) }
/* clang-format on */

typedef struct {
    const char *name;
    glong offset;
} Member;

static const Member strings[] = {
    MEMBER(root),         MEMBER(git_dir),         MEMBER(common_dir),  MEMBER(unfollowed_dir),
    MEMBER(view.git_dir), MEMBER(view.common_dir), MEMBER(view.config), MEMBER(view.excludes_file),
    MEMBER(view.fault),
};
static const Member rules[] = { MEMBER(view.excludes), MEMBER(view.more_excludes),
                                MEMBER(view.attributes) };

static json_t *from_rules(GBytes *bytes)
{
    g_autofree char *text =
        bytes ? g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;

    return text != NULL ? json_string(text) : json_null();
}

static GBytes *to_rules(const char *text)
{
    gsize size;
    guchar *bytes = text != NULL ? g_base64_decode(text, &size) : NULL;

    return bytes != NULL ? g_bytes_new_take(bytes, size) : NULL;
}

static char *read_string(const json_t *object, const char *key)
{
    return cordon_json_to_bytes(json_object_get(object, key));
}

static json_t *from_triggers(const GPtrArray *triggers)
{
    json_t *list = json_array();

    for (guint i = 0; i < triggers->len; i++) {
        const CordonTrigger *trigger = triggers->pdata[i];

        json_array_append_new(list, json_pack("{si so so so}", "kind", (int)trigger->kind, "name",
                                              cordon_json_from_bytes(trigger->name), "real",
                                              cordon_json_from_bytes(trigger->real), "text",
                                              cordon_json_from_bytes(trigger->text)));
    }
    return list;
}

json_t *cordon_loan_new(const char *folder, const CordonProject *project, const char *const *needed,
                        const GPtrArray *triggers, const char *fault)
{
    json_t *loan = json_pack("{so so so}", "folder", cordon_json_from_bytes(folder), "needed",
                             cordon_json_from_strv(needed), "triggers",
                             triggers ? from_triggers(triggers) : cordon_json_from_bytes(fault));

    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        json_object_set_new(
            loan, strings[i].name,
            cordon_json_from_bytes(G_STRUCT_MEMBER(char *, project, strings[i].offset)));
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++)
        json_object_set_new(loan, rules[i].name,
                            from_rules(G_STRUCT_MEMBER(GBytes *, project, rules[i].offset)));
    return loan;
}

json_t *cordon_loan_refuse(const char *folder, const char *why)
{
    return json_pack("{so so}", "folder", cordon_json_from_bytes(folder), "refusal",
                     cordon_json_from_bytes(why));
}

static gboolean check_granted(const json_t *loan, GError **error)
{
    g_autofree char *why = read_string(loan, "refusal");

    return why == NULL || cordon_fail(error, "%s", why);
}

char *cordon_loan_folder(const json_t *loan)
{
    return read_string(loan, "folder");
}

CordonProject *cordon_loan_project(const json_t *loan, GError **error)
{
    if (!check_granted(loan, error))
        return NULL;

    CordonProject *project = g_new0(CordonProject, 1);
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        G_STRUCT_MEMBER(char *, project, strings[i].offset) = read_string(loan, strings[i].name);
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++)
        G_STRUCT_MEMBER(GBytes *, project, rules[i].offset) =
            to_rules(cordon_json_string(loan, rules[i].name));
    return project;
}

GStrv cordon_loan_needed(const json_t *loan)
{
    return cordon_json_to_strv(json_object_get(loan, "needed"));
}

GPtrArray *cordon_loan_triggers(const json_t *loan, GError **error)
{
    const json_t *list = json_object_get(loan, "triggers");

    if (!check_granted(loan, error))
        return NULL;
    if (!json_is_array(list)) {
        g_autofree char *fault = cordon_json_to_bytes(list);

        cordon_fail(error, "%s", fault);
        return NULL;
    }

    GPtrArray *triggers = cordon_triggers_new();
    for (gsize i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);

        cordon_triggers_take(triggers,
                             (CordonTrigger){ (CordonTriggerKind)cordon_json_int(item, "kind"),
                                              read_string(item, "name"), read_string(item, "real"),
                                              read_string(item, "text") });
    }
    return triggers;
}

json_t *cordon_loan_question_new(const char *folder)
{
    return json_pack("{ss so}", "ask", CORDON_LOAN_QUESTION, "folder",
                     cordon_json_from_bytes(folder));
}

char *cordon_loan_question_read(const json_t *question, GError **error)
{
    g_autofree char *folder = read_string(question, "folder");

    if (folder == NULL || strlen(folder) >= PATH_MAX || !cordon_change_path_is_plain(folder)) {
        cordon_intake_misbehaved(error);
        return NULL;
    }
    return g_steal_pointer(&folder);
}
