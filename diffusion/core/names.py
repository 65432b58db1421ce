"""Names that the command line's help lists, in a module that is quick to import."""

from typing import Literal

SamplerName = Literal[
    "ancestral", "ddim", "dpmpp_2m", "dpmpp_2m_sde", "euler_maruyama", "predictor_corrector", "ode"
]
