"""One look for every plot. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # a result that is only printed must not load matplotlib
    from matplotlib.axes import Axes

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, YELLOW, GREY, INK = "#56B4E9", "#CC79A7", "#F0E442", "#8A8F98", "#1F2430"
TWIN, SWAP = BLUE, ORANGE

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, RED, SKY, PURPLE, GREY]})",
    "legend.frameon": False,
    "text.parse_math": False,  # "$10k-$20k" is a category, not a formula
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the house style without touching the user's settings. Also works as a decorator."""
    import matplotlib as mpl

    # Not rc_context: that would also undo what a notebook sets up when its first figure is made.
    before = {name: mpl.rcParams[name] for name in _STYLE}
    mpl.rcParams.update(_STYLE)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing|Matplotlib currently does not support", UserWarning
            )
            yield
    finally:
        mpl.rcParams.update(before)


def shortened(label: object, most: int = 30) -> str:
    """A label on one line."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text[: most - 1] + "…" if text[most:] else text


def new_axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    """The caller's axes, or those of a new figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot as plt

    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def page_axes(width: float, height: float) -> "Axes":
    """Axes for a picture in a page: pyplot never sees them, so no window opens."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained").subplots()


@styled()
def save_figure(ax: "Axes", file: Any, **options: Any) -> None:
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.savefig(file, dpi=130, **options)


def data_uri(ax: "Axes") -> str:
    """A figure as the `src` of an `<img>`."""
    save_figure(ax, picture := io.BytesIO(), format="png")
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
