"""What the results that are figures share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from glassnet.core.files import PathLike, all_or_none, check_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FigureResult(ABC):
    @property
    def pages(self) -> int:
        return 1

    @abstractmethod
    def figure(self, page: int = 0) -> "Figure": ...

    @abstractmethod
    def made_from(self) -> Sequence[object]:
        """What the pictures must not overwrite."""

    @all_or_none()
    def save(self, path: PathLike) -> list[Path]:
        """As .png, .jpg, .pdf or .svg. Further pages go to NAME-2, NAME-3 and so on."""
        from glassnet.render.figures import SUFFIXES, save_figure

        path = check_output(path, suffixes=SUFFIXES)
        names = [path.with_stem(f"{path.stem}-{page + 1}") if page else path for page in range(self.pages)]
        for name in names:
            check_output(name, inputs=self.made_from())
        return [save_figure(self.figure(page), name) for page, name in enumerate(names)]

    def _repr_png_(self) -> bytes:
        from glassnet.render.figures import figure_bytes

        return figure_bytes(self.figure())
