"""Typed settings. Importing them does not import torch."""

from diffusion.settings.schema import (
    Arm,
    ComputeSettings,
    DataSettings,
    FeatureSettings,
    ForwardProcessSettings,
    ModelSettings,
    NetworkSettings,
    SamplerName,
    SampleSettings,
    ScoreSettings,
    Target,
    TrainSettings,
    Weighting,
)
from diffusion.settings.section import Section, validated
from diffusion.settings.study import Study, read_params

__all__ = [
    "Arm",
    "ComputeSettings",
    "DataSettings",
    "FeatureSettings",
    "ForwardProcessSettings",
    "ModelSettings",
    "NetworkSettings",
    "SampleSettings",
    "SamplerName",
    "ScoreSettings",
    "Section",
    "Study",
    "Target",
    "TrainSettings",
    "Weighting",
    "read_params",
    "validated",
]
