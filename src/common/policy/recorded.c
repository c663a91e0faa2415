#include "policy/recorded.h"

#include "base/dirs.h"
#include "base/json.h"

enum {
    REGISTRIES_VERSION = 1
};

GStrv cordon_recorded_registries(const char *tool)
{
    g_autofree char *path = cordon_dir_path(CORDON_DIR_DATA, "registries.json", NULL);
    g_autoptr(json_t) facts = cordon_json_load(path, REGISTRIES_VERSION, NULL);

    return facts ? cordon_json_to_strv(json_object_get(facts, tool)) : NULL;
}
