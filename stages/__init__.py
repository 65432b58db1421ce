"""The pipeline's stages. Each reads its settings, calls the library and writes files.

A study made by `diffusion-study init` has this file alone, and runs the installed stages.
"""

import sys
from importlib.util import find_spec

if not all(map(find_spec, ("diffusion", "joblib", "pydantic", "torch"))):
    sys.exit(
        f"error: {sys.executable} lacks diffusion-study or its dependencies; activate the "
        "environment that has them, as with `source .venv/bin/activate`"
    )

from diffusion.study.launch import prepare_stage

__path__.append(prepare_stage())
