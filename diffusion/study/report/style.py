"""The look that all figures share."""

import io

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart, and then three more.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_COLOURS += ["#882255", "#999933", "#999999"]
_DASHES = ["-", "--", ":", "-."]
GREY = "#6B6B6B"

STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "figure.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    # Class names are users' text, and may hold dollar signs.
    "text.parse_math": False,
}


def new_figure(width: float, height: float) -> Figure:
    mpl.rcParams.update(STYLE)  # type: ignore[arg-type]
    return Figure((width, height), dpi=200, layout="constrained")


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def dash(index: int) -> str:
    return _DASHES[index // len(_COLOURS) % len(_DASHES)]


def rendered(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", metadata={"Software": None})
    return file.getvalue()
