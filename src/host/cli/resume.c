/*
 * A new machine has no conversation for `claude -c` to find. So those words become cordon's own
 * options, which bring the conversation back, and the profile's start then asks for it.
 */
#include "cli/resume.h"

#include "base/error.h"
#include "cli/conversations.h"

void cordon_resume_clear(CordonResume *resume)
{
    g_clear_pointer(&resume->flags, g_array_unref);
    g_clear_pointer(&resume->words, g_ptr_array_unref);
    g_free(resume->name);
    g_free(resume->session);
}

/* Returns: how many words from @at on, before @end, spell @phrase; 0 if they do not. */
static guint match(const GPtrArray *words, guint at, guint end, const char *phrase)
{
    g_auto(GStrv) parts = g_strsplit(phrase, " ", -1);
    guint count = g_strv_length(parts);

    /* A subcommand comes first, or after one other. Later, it is a word of the prompt. */
    if (at + count > end || (*phrase != '-' && at > 1))
        return 0;
    for (guint i = 0; i < count; i++) {
        if (!g_str_equal(words->pdata[at + i], parts[i]))
            return 0;
    }
    return count;
}

/* Takes one of @phrases out of the first @end words; with @id, also the word that follows it. */
static gboolean take(GPtrArray *words, guint end, char **phrases, const char **id)
{
    for (; *phrases != NULL; phrases++) {
        for (guint at = 0; at < end; at++) {
            guint count = match(words, at, end, *phrases);

            if (count == 0)
                continue;
            if (id != NULL && at + count < end && *(const char *)words->pdata[at + count] != '-')
                *id = words->pdata[at + count++];
            g_ptr_array_remove_range(words, at, count);
            return TRUE;
        }
    }
    return FALSE;
}

static void add_continue(CordonResume *resume)
{
    const CordonFlag flag = { "continue", resume->name };

    g_array_append_val(resume->flags, flag);
}

static gboolean pick(CordonResume *resume, const char *agent, const char *project, const char *id,
                     GError **error)
{
    g_autoptr(GPtrArray) list = cordon_conversations_list(project, agent);
    const CordonConversation *chosen = cordon_conversations_pick(list, agent, id, error);

    if (chosen == NULL)
        return FALSE;
    resume->name = g_strdup(chosen->name);
    resume->session = g_strdup(id != NULL && !g_str_equal(id, chosen->name) ? id : chosen->session);
    add_continue(resume);
    return TRUE;
}

gboolean cordon_resume_read(CordonResume *resume, const CordonArgs *args,
                            const CordonProfile *profile, const char *project, GError **error)
{
    gboolean resumes = cordon_args_has(args, "resume"), continues = FALSE;
    const char *id = cordon_args_value(args, "resume");

    resume->flags = g_array_sized_new(TRUE, TRUE, sizeof(CordonFlag), 1);
    resume->words = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const CordonFlag *flag = args->flags; flag->name != NULL; flag++) {
        g_array_append_val(resume->flags, *flag);
        continues |= g_str_equal(flag->name, "continue");
    }
    for (const char *const *word = args->rest; *word != NULL; word++)
        g_ptr_array_add(resume->words, (char *)*word);

    if (continues)
        return !resumes || cordon_fail(error, "give --continue or --resume, not both");
    if (!resumes && take(resume->words, args->n_passed, profile->continue_words, NULL)) {
        add_continue(resume);
        return TRUE;
    }
    resumes = resumes || take(resume->words, args->n_passed, profile->resume_words, &id);
    return !resumes ||
           pick(resume, profile->name, project, id != NULL && *id != '\0' ? id : NULL, error);
}
