#include "toml-reader.h"

#include <sstream>
#include <toml++/toml.h>

char *cordon_toml_to_json(const char *bytes, gsize size, guint *line)
{
    try {
        toml::table document = toml::parse(std::string_view(bytes, size));
        std::ostringstream json;

        json << toml::json_formatter(document);
        return g_strdup(json.str().c_str());
    } catch (const toml::parse_error &failure) {
        /* Its description may quote the text, which may be a key. */
        *line = failure.source().begin.line;
        return nullptr;
    }
}
