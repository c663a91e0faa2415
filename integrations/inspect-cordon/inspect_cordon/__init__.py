"""cordon as a sandbox provider for Inspect AI: `Task(..., sandbox="cordon")`."""

from .config import CordonConfig
from .sandbox import CordonSandbox

__all__ = ["CordonConfig", "CordonSandbox"]
