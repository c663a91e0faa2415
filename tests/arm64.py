"""The arm64 images of tests/needs/arm64.*.sh."""

import shutil

from harness import TOOLS, Cordon, link_tree


def use(cordon: Cordon, image: str = "small") -> None:
    """From here on the user's guests are arm64, and boot that image."""
    shutil.rmtree(cordon.data)
    link_tree(TOOLS / "arm64/data", cordon.data)
    cordon.configure(f"arch: arm64\nimage: {image}\n")
