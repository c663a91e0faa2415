#include "image/image.h"

#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/json.h"

CordonImage *cordon_image_new(const char *name, CordonArch arch)
{
    CordonImage *image = g_new0(CordonImage, 1);

    image->name = g_strdup(name);
    image->arch = arch;
    image->disks = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    image->env = g_new0(char *, 1);
    return image;
}

CordonImage *cordon_image_copy(const CordonImage *image)
{
    CordonImage *copy = cordon_image_new(image->name, image->arch);

    copy->kernel = g_strdup(image->kernel);
    for (guint i = 0; i < image->disks->len; i++)
        g_ptr_array_add(copy->disks, g_strdup(image->disks->pdata[i]));
    g_strfreev(copy->env);
    copy->env = g_strdupv(image->env);
    copy->config = json_incref(image->config);
    copy->manner = json_incref(image->manner);
    return copy;
}

void cordon_image_free(CordonImage *image)
{
    if (image == NULL)
        return;
    g_free(image->name);
    g_free(image->kernel);
    g_ptr_array_unref(image->disks);
    g_strfreev(image->env);
    json_decref(image->config);
    json_decref(image->manner);
    g_free(image);
}

/* Files are stored by ID, not by path, so that the data folder can be moved. */
static json_t *id_of(const char *path)
{
    return path != NULL ? json_string(strrchr(path, '/') + 1) : json_null();
}

json_t *cordon_image_to_json(const CordonImage *image)
{
    json_t *disks = json_array();

    for (guint i = 0; i < image->disks->len; i++)
        json_array_append_new(disks, id_of(image->disks->pdata[i]));
    return json_pack("{s:s, s:s, s:O*, s:o, s:o, s:o}", "name", image->name, "arch",
                     cordon_arch_name(image->arch), "config", image->config, "kernel",
                     id_of(image->kernel), "disks", disks, "env",
                     cordon_json_from_strv((const char *const *)image->env));
}

static char *find_part(const char *name, const char *shelf, const char *id, GError **error)
{
    g_autofree char *path = cordon_dir_path(CORDON_DIR_DATA, shelf, id, NULL);

    if (access(path, R_OK) == 0)
        return g_steal_pointer(&path);
    cordon_fail_errno(error, "the image \"%s\" must be fetched again: cannot read %s", name, path);
    return NULL;
}

CordonImage *cordon_image_from_json(const json_t *json, GError **error)
{
    const char *name = cordon_json_string(json, "name"),
               *kernel = cordon_json_string(json, "kernel");
    g_auto(GStrv) disks = cordon_json_to_strv(json_object_get(json, "disks"));
    g_autoptr(CordonImage) image = cordon_image_new(name, CORDON_ARCH_HOST);

    if (name == NULL || disks[0] == NULL) {
        cordon_fail(error, "an image's record is damaged; remove the image and get it again");
        return NULL;
    }
    if (!cordon_arch_from_json(json, &image->arch, error))
        return NULL;
    if (kernel != NULL && (image->kernel = find_part(name, "kernels", kernel, error)) == NULL)
        return NULL;
    for (char **id = disks; *id != NULL; id++) {
        char *disk = find_part(name, "disks", *id, error);
        if (disk == NULL)
            return NULL;
        g_ptr_array_add(image->disks, disk);
    }
    g_strfreev(image->env);
    image->env = cordon_json_to_strv(json_object_get(json, "env"));
    image->config = json_incref(json_object_get(json, "config"));
    return g_steal_pointer(&image);
}
