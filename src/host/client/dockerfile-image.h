/* An image from a Dockerfile: built by buildah in a VM, and cached by what it was built from. */
#pragma once

#include "image/image.h"
#include "policy/policy.h"

/* Opens the image of policy->build, building it unless it is cached. */
CordonImage *cordon_dockerfile_image(const CordonPolicy *policy, GError **error);
