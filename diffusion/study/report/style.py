"""The look that all figures share."""

import io
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from PIL import Image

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
    # Neither changes a pixel. They spare measuring the ticks for each title, and colouring an
    # image before it is scaled.
    "axes.titley": 1.0,
    "image.interpolation_stage": "data",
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


def drawable_names(names: Sequence[str]) -> list[str]:
    """A name that is long, or that the font would draw as empty boxes, gives way to its number."""
    font = get_font(findfont("DejaVu Sans"))
    return [
        name if len(name) <= 24 and all(font.get_char_index(ord(c)) for c in name) else f"no. {n}"
        for n, name in enumerate(names, start=1)
    ]


def rendered(figure: Figure) -> bytes:
    """The pixels of `savefig`, but sooner: that draws twice, and compresses an unused alpha."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if not axis.get_label_text():
            axis.set_label_coords(0.5, 0.5)  # Or every tick is measured, to keep clear of it.
    canvas, file = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.save(file, "png", dpi=(figure.dpi, figure.dpi))
    return file.getvalue()


def rendered_for_a_paper(figure: Figure) -> bytes:
    """PDF with no title, since a paper has its caption, and with fonts that publishers accept."""
    figure.suptitle("")
    file = io.BytesIO()
    with mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()
