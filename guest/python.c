/*
 * The workspace's CA in Python. Its libraries bring lists of roots of their own, as certifi does,
 * in environments that do not exist yet. But all of them load the list through one method, and
 * every environment runs its interpreter's sitecustomize.
 */
#include "init.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARIES \
    "{/usr,/usr/local,/opt/*,{/root," CORDON_GUEST_HOME \
    "}/{.pyenv/versions,.local/share/uv/python}/*}" \
    "/lib{,64}/python3*/ssl.py"

/* It waits for ssl to be imported, since doing so here would slow every start. */
static const char hook[] =
    "\n"
    "# cordon: whatever loads a list of CAs also gets the workspace's.\n"
    "class _CordonTrust:\n"
    "    @staticmethod\n"
    "    def find_spec(name, path=None, target=None):\n"
    "        if name != 'ssl':\n"
    "            return None\n"
    "        import importlib.machinery, os\n"
    "        spec = importlib.machinery.PathFinder.find_spec(name, path)\n"
    "        if spec and spec.loader and os.path.exists('" CA_FILE "'):\n"
    "            run = spec.loader.exec_module\n"
    "            spec.loader.exec_module = lambda ssl: (run(ssl), _CordonTrust.extend(ssl))\n"
    "        return spec\n"
    "    @staticmethod\n"
    "    def extend(ssl):\n"
    "        if hasattr(ssl, 'SSLContext'):\n"
    "            load = ssl.SSLContext.load_verify_locations\n"
    "            def load_verify_locations(self, cafile=None, capath=None, cadata=None):\n"
    "                load(self, cafile, capath, cadata)\n"
    "                load(self, '" CA_FILE "')\n"
    "            ssl.SSLContext.load_verify_locations = load_verify_locations\n"
    "__import__('sys').meta_path.insert(0, _CordonTrust)\n";

void python_prepare(void)
{
    glob_t found = find_paths(LIBRARIES, 0);

    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *module = found.gl_pathv[i];
        autofree char *path =
            format("%.*ssitecustomize.py", (int)(last_name(module) - module), module);
        autofree char *text = read_text(path);

        if (strstr(text, "_CordonTrust") == NULL)
            write_text(path, O_APPEND, hook);
    }
    globfree(&found);
}
