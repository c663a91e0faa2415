/* Apart from mirror.c, which every holder of a policy links, since this brings in libstdc++. */
#include "policy/mirror.h"
#include "policy/toml-reader.h"

#include <string.h>

json_t *cordon_mirrors_read_toml(CordonMirrors *mirrors, const char *path)
{
    guint line = 1;
    g_autofree char *text = cordon_mirrors_read(mirrors, path);
    g_autofree char *json = text ? cordon_toml_to_json(text, strlen(text), &line) : NULL;
    json_t *root = json ? json_loads(json, 0, NULL) : NULL;

    if (text && !root)
        cordon_mirrors_note(mirrors, "%s: line %u is not TOML", path, line);
    return root;
}
