"""The pipeline's stages. Each reads its settings, calls the library and writes files."""

import os

# Set before torch loads. By default OpenMP's threads spin for milliseconds while they wait for
# each other, which makes a stage up to 100 times slower when another program takes a core.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
