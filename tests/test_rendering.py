import io

import numpy as np
from PIL import Image

from diffusion.study.report.style import new_figure, rendered


def test_the_quick_rendering_has_the_pixels_of_savefig(rng):
    image = rng.integers(256, size=(12, 30))

    def drawn():
        figure = new_figure(3, 1.5)
        left, right = figure.subplots(1, 2)
        left.plot([1, 3, 2])
        left.set(xlabel="labelled", title="a curve")
        right.imshow(image, cmap="gray", interpolation="nearest")
        return figure

    drawn().savefig(usual := io.BytesIO(), format="png")
    ours = Image.open(io.BytesIO(rendered(drawn())))
    assert np.array_equal(ours, Image.open(usual).convert("RGB"))
