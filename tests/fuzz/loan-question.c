/* Each input is a job's question about a repository. What passes lies beneath the project. */
#include "messages/loan.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) question = json_loadb((const char *)data, size, 0, NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = cordon_loan_question_read(question, &error);

    g_assert_true((folder == NULL) == (error != NULL));
    if (folder == NULL)
        return 0;

    g_autofree char *joined = g_strconcat("/project/", folder, NULL);
    g_autofree char *meant = g_canonicalize_filename(folder, "/project");

    g_assert_cmpstr(meant, ==, joined);
    g_assert_cmpuint(strlen(folder), <, PATH_MAX);
    return 0;
}
