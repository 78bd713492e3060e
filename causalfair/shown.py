"""How a result prints itself."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from causalfair.report.views import View


class Shown:
    """A result whose `_view` is its text in a terminal and its HTML in a notebook."""

    def _view(self) -> "View":
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._view().text()

    def _repr_html_(self) -> str:
        return self._view().html()
