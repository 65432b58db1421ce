"""Typed settings. Importing them does not import torch."""

from diffusion.core.names import SamplerName
from diffusion.settings.data import DataSettings
from diffusion.settings.judges import FeatureSettings, JudgeSettings
from diffusion.settings.network import AnyNetwork, ForeignSettings, NetworkSettings
from diffusion.settings.schema import (
    Arm,
    ComputeSettings,
    ForwardProcessSettings,
    ModelSettings,
    SampleSettings,
    ScoreSettings,
    Target,
    TrainSettings,
)
from diffusion.settings.section import Section, validated

__all__ = [
    "AnyNetwork",
    "Arm",
    "ComputeSettings",
    "DataSettings",
    "FeatureSettings",
    "ForeignSettings",
    "ForwardProcessSettings",
    "JudgeSettings",
    "ModelSettings",
    "NetworkSettings",
    "SampleSettings",
    "SamplerName",
    "ScoreSettings",
    "Section",
    "Target",
    "TrainSettings",
    "validated",
]
