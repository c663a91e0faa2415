/*
 * Neither a name nor a machine id tells hosts apart by itself. Laptops are renamed, and the nodes
 * of a cluster may all boot one image, id included, or make up a new id each time. So a stamp is
 * this host's if the name is the same, or else the proof: the machine id on a disk of the host's
 * own, and on a shared one only the id of this boot.
 */
#include "base/host.h"

#include "os/os.h"

#include <errno.h>

static const char *chosen_name(void)
{
    const char *name = g_getenv("CORDON_HOST");

    return name != NULL && *name != '\0' ? name : NULL;
}

char *cordon_this_host_name(void)
{
    char *name = g_strdup(chosen_name() != NULL ? chosen_name() : g_get_host_name());

    if (name[0] == '.')
        name[0] = '_';
    return g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
}

static gboolean is_local(const char *path)
{
    int local = cordon_os_is_local(path);

    if (local >= 0 || errno != ENOENT)
        return local > 0;

    g_autofree char *parent = g_path_get_dirname(path);
    return !g_str_equal(parent, path) && is_local(parent);
}

gboolean cordon_is_shared(const char *path)
{
    return chosen_name() != NULL || !is_local(path);
}

/* Hashed, since a machine id is not meant to leave its host. */
static char *make_proof(const char *folder)
{
    if (chosen_name() != NULL)
        return NULL;

    g_autofree char *id = is_local(folder) ? cordon_os_machine_id() : cordon_os_boot_id();
    g_autofree char *text = g_strconcat("cordon host ", id, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

json_t *cordon_host_stamp(const char *folder)
{
    g_autofree char *name = cordon_this_host_name(), *proof = make_proof(folder);

    return json_pack("{ss ss*}", "name", name, "proof", proof);
}

const char *cordon_host_stamp_other(const json_t *stamp, const char *folder)
{
    const char *name = cordon_json_string(stamp, "name");
    g_autofree char *own = cordon_this_host_name();

    if (name == NULL || g_str_equal(name, own))
        return NULL;

    g_autofree char *proof = make_proof(folder);
    return proof != NULL && g_strcmp0(proof, cordon_json_string(stamp, "proof")) == 0 ? NULL : name;
}
