"""Quantizing weights so that int8 arithmetic is exact on every CPU."""

from typing import Any

import numpy as np
from ctranslate2.converters import TransformersConverter
from ctranslate2.specs.model_spec import visit_spec

# On x86 without VNNI, two products of an 8-bit activation and a weight are summed in 16 bits. Full-range weights
# overflow that, and the model writes noise. 255 * 63 * 2 fits.
_LARGEST_WEIGHT = 63


class SevenBitConverter(TransformersConverter):  # type: ignore[misc]
    def _load(self) -> Any:
        spec = super()._load()
        visit_spec(spec, _quantize)
        return spec


def _quantize(layer: Any, path: str, weight: Any) -> None:
    if path.endswith("/weight") and hasattr(layer, "weight_scale"):
        values = weight.detach().float().numpy()
        scale = _LARGEST_WEIGHT / np.maximum(np.abs(values).max(axis=1), np.float32(1e-12))
        layer.weight, layer.weight_scale = np.rint(values * scale[:, None]).astype(np.int8), scale
