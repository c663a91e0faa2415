"""A sandbox's settings, from Python or from a YAML file. cordon itself checks their values."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

import yaml
from inspect_ai.util import SandboxEnvironmentConfigType
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

# As in cordon's own files, one value may stand for a list of one.
Values = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)


class CordonConfig(BaseModel):
    """All but `user` and `workdir` are the options of `cordon create` of the same names."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
    )

    user: str | None = None
    """The account that commands run as unless they name one. By default, one with sudo."""
    workdir: str | None = None
    """A folder of the image where commands start. By default, that account's home."""

    image: str | None = None
    cpus: int | None = None
    memory: str | None = None
    disk: str | None = None
    accel: str | None = None
    env: Mapping[str, str] = {}

    allow: Annotated[Sequence[str], Values] = []
    deny: Annotated[Sequence[str], Values] = []
    secret: Annotated[Sequence[str], Values] = []
    host_port: Annotated[Sequence[int], Values] = []
    resolve: Annotated[Sequence[str], Values] = []
    upstream_ca: Annotated[Sequence[str], Values] = []
    max_requests: int | None = None
    max_upload: str | None = None
    max_connections: int | None = None

    def __hash__(self) -> int:
        """Inspect keeps configurations in sets."""
        return hash((self.image, frozenset(self.env.items()), *self.allow))

    def flags(self) -> list[str]:
        flags = [f"--env={name}={value}" for name, value in self.env.items()]
        for key, value in self:
            if value is not None and key not in ("user", "workdir", "env"):
                values = [value] if isinstance(value, str | int) else value
                flags += [f"--{key.replace('_', '-')}={each}" for each in values]
        return flags

    @classmethod
    def load(cls, path: Path) -> Self:
        if "dockerfile" in path.name.lower() or "compose" in path.name.lower():
            raise ValueError(
                f"{path} is for Docker. Make an image with `cordon image build FILE --name NAME` or "
                "`cordon image pull`, and name it as `image` in a CordonConfig or a YAML file"
            )
        try:
            config = cls.model_validate(_read_settings(path))
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()
            )
            keys = ", ".join(cls.model_fields).replace("_", "-")
            raise ValueError(f"{path}: {'; '.join(faults)}. The keys are {keys}") from None
        except yaml.YAMLError as error:
            raise ValueError(
                f"{error}\nPut quotes around a value that starts with @ or *"
            ) from None
        authorities = [str(path.parent / Path(file).expanduser()) for file in config.upstream_ca]
        return config.model_copy(update={"upstream_ca": authorities})


def _read_settings(path: Path) -> dict[str, object]:
    # BaseLoader leaves values as written: `VERSION: 1.10` and `DEBUG: no` stay text.
    with path.open("rb") as file:
        tree = yaml.compose(file, yaml.BaseLoader)
        file.seek(0)
        written = yaml.load(file, yaml.BaseLoader) or {}
    if not isinstance(written, dict):
        raise ValueError(f"{path}: expected lines of the form `key: value`")

    # PyYAML lets a second `deny` replace the first in silence.
    keys = (
        [key.value.replace("-", "_") for key, _ in tree.value]
        if isinstance(tree, yaml.MappingNode)
        else []
    )
    for key in keys:
        if keys.count(key) > 1:
            raise ValueError(f"{path}: {key} is given twice; merge the two")
    return {key.replace("-", "_"): value for key, value in written.items() if value != ""}


def resolve(config: SandboxEnvironmentConfigType | None) -> CordonConfig:
    if config is None:
        return CordonConfig()
    if isinstance(config, str):
        return CordonConfig.load(Path(config))
    if isinstance(config, CordonConfig):
        return config
    raise TypeError(f"cordon takes a CordonConfig or a YAML file, not a {type(config).__name__}")
