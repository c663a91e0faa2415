/* Who a command runs as. A static program has no NSS, so the files are read directly. */
#include "init.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_GROUPS = 256
};

const Account account_root = { "root", "/root", 0, 0 };
const Account account_user = { CORDON_GUEST_USER, CORDON_GUEST_HOME, CORDON_GUEST_UID,
                               CORDON_GUEST_GID };

static bool parse_id(const char *text, uid_t *id)
{
    unsigned long long number = strtoull(text, NULL, 10);

    *id = (uid_t)number;
    return text[0] != '\0' && text[strspn(text, "0123456789")] == '\0' && number < (uid_t)-1;
}

bool account_find(const char *name, Account *account)
{
    FILE *file = fopen("/etc/passwd", "re");
    uid_t id;
    bool numeric = parse_id(name, &id), found = false;

    /* As in a container, a number needs no entry. */
    *account = (Account){ name, "/", id, id };
    for (struct passwd *entry; !found && file != NULL && (entry = fgetpwent(file)) != NULL;) {
        found = numeric ? entry->pw_uid == id : strcmp(entry->pw_name, name) == 0;
        if (found)
            *account = (Account){ format("%s", entry->pw_name), format("%s", entry->pw_dir),
                                  entry->pw_uid, entry->pw_gid, .with_groups = true };
    }
    if (file != NULL)
        fclose(file);
    return found || numeric;
}

static size_t find_groups(const char *name, gid_t groups[MAX_GROUPS])
{
    FILE *file = fopen("/etc/group", "re");
    size_t count = 0;

    if (file == NULL)
        return 0;
    for (struct group *entry; (entry = fgetgrent(file)) != NULL;) {
        for (char **member = entry->gr_mem; *member != NULL && count < MAX_GROUPS; member++) {
            if (strcmp(*member, name) == 0)
                groups[count++] = entry->gr_gid;
        }
    }
    fclose(file);
    return count;
}

bool account_become(const Account *account)
{
    gid_t groups[MAX_GROUPS];
    size_t count = account->with_groups ? find_groups(account->name, groups) : 0;

    return setgroups(count, groups) == 0 && setgid(account->gid) == 0 && setuid(account->uid) == 0;
}
