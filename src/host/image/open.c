#include "image/open.h"

#include "base/error.h"
#include "image/bootstrap.h"
#include "image/library.h"

static CordonImage *open_default(GError **error)
{
    g_autoptr(GError) problem = NULL;
    CordonImage *image = cordon_image_load(CORDON_IMAGE_DEFAULT, &problem);

    if (image != NULL)
        return image;
    if (!g_error_matches(problem, CORDON_ERROR, CORDON_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    return cordon_image_bootstrap(FALSE, error) ? cordon_image_load(CORDON_IMAGE_DEFAULT, error)
                                                : NULL;
}

CordonImage *cordon_image_open(const char *name, GError **error)
{
    if (name == NULL || g_str_equal(name, CORDON_IMAGE_DEFAULT))
        return open_default(error);

    g_autoptr(CordonImage) image = cordon_image_load(name, error);
    if (image != NULL && image->kernel == NULL) {
        g_autoptr(CordonImage) lender = open_default(error);
        if (lender == NULL)
            return NULL;
        image->kernel = g_steal_pointer(&lender->kernel);
    }
    return g_steal_pointer(&image);
}
