"""Writes a Hugging Face model in CTranslate2's format, with integer weights. Importing this loads torch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from ctranslate2.converters import TransformersConverter
from transformers import AutoConfig, AutoTokenizer

from ripplewire.models.outliers import can_remove_outliers, remove_outliers

# x86 without VNNI adds pairs of 8-bit products in 16 bits, which overflows unless the weights keep to 7.
_LARGEST_WEIGHT = 63


def quantize(source: str, folder: Path) -> str:
    """Returns the arithmetic to run it in. Other families than Llama's would write noise in int8."""
    tokenizer = AutoTokenizer.from_pretrained(source)
    is_tamed = can_remove_outliers(AutoConfig.from_pretrained(source))
    if is_tamed:
        _IntegerConverter(source, tokenizer).convert(str(folder))
    else:
        TransformersConverter(source, load_as_float16=True).convert(str(folder), quantization="int8")
    tokenizer.save_pretrained(folder / "tokenizer")
    return "int8_float32" if is_tamed else "float32"


class _IntegerConverter(TransformersConverter):  # type: ignore[misc]
    def __init__(self, source: str, tokenizer: Any) -> None:
        super().__init__(source, load_as_float16=True)
        self._tokenizer = tokenizer

    def load_model(self, *arguments: Any, **options: Any) -> Any:
        model = super().load_model(*arguments, **options)
        remove_outliers(model, self._tokenizer)
        return model

    def _load(self) -> Any:
        spec = super()._load()
        _round(spec.decoder.embeddings, 127)
        for linear in _linears(spec.decoder):
            _round(linear, _LARGEST_WEIGHT)
        return spec


def _linears(decoder: Any) -> Iterator[Any]:
    yield decoder.projection
    for layer in decoder.layer:
        yield from (*layer.self_attention.linear, layer.ffn.linear_0, layer.ffn.linear_0_noact, layer.ffn.linear_1)


def _round(spec: Any, largest: int) -> None:
    weight = spec.weight.detach().float()
    scale = largest / weight.abs().amax(dim=1).clamp(min=1e-9)
    spec.weight, spec.weight_scale = (weight * scale[:, None]).round().to(torch.int8).numpy(), scale.numpy()
