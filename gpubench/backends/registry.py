"""The backends by name. An adapter's libraries are imported only when it is loaded."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpubench.backends.adapter import Adapter


@dataclass(frozen=True)
class Backend:
    device: str
    adapter: str
    in_auto: bool = True

    def load(self) -> "Adapter":
        return resolve_name(f"gpubench.backends.{self.adapter}")()


BACKENDS = {
    "sklearn": Backend("cpu", "sklearn:Sklearn"),
    "numpy": Backend("cpu", "engine:Engine"),
    "cupy": Backend("gpu", "cupy:Cupy"),
    "cuml": Backend("gpu", "cuml:Cuml"),
    "sklearnex": Backend("cpu", "sklearnex:Sklearnex", in_auto=False),
    "liblinear": Backend("cpu", "liblinear:Liblinear", in_auto=False),
    "cuml-linear": Backend("gpu", "cuml_linear:CumlLinear", in_auto=False),
}
