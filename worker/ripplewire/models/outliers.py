"""Rewrites a Llama-style model's weights so that it computes the same, with no outliers among its activations.

8-bit arithmetic scales each token's vector by its largest entry. These models keep a few entries hundreds of times
larger than the rest, which would leave the rest no bits. The remedies are those of QuaRot and SmoothQuant.
"""

from typing import Any

import torch

_FAMILIES = ("llama", "mistral", "qwen2", "qwen3")
# Any text will do: the same few channels stand out on all of it.
_SAMPLE = [
    {"role": "system", "content": "Reply briefly."},
    {"role": "user", "content": "In 1911, Roald Amundsen's party reached the South Pole. Which ship carried them?"},
    {"role": "assistant", "content": "The Fram, built in Larvik by Colin Archer.\nShe is 39 metres long."},
    {"role": "user", "content": "Is São Paulo (population: 11,450,000) larger than Kyoto or Addis Ababa?"},
    {"role": "assistant", "content": "Yes"},
]


def remove_outliers(model: Any, tokenizer: Any) -> None:
    body = model.requires_grad_(False).model
    for layer, peaks in zip(body.layers, _inner_peaks(body, tokenizer), strict=True):
        attention, mlp = layer.self_attn, layer.mlp
        _read_rotated(layer.input_layernorm, attention.q_proj, attention.k_proj, attention.v_proj)
        _read_rotated(layer.post_attention_layernorm, mlp.gate_proj, mlp.up_proj)
        _rotate_heads(attention)
        for writer in (attention.o_proj, mlp.down_proj):
            _set(writer, _rotated(writer.weight.T).T)
        _smooth(mlp, peaks)
    _read_rotated(body.norm, model.lm_head)  # This also unties it from the embeddings.
    _set(body.embed_tokens, _rotated(body.embed_tokens.weight))


def can_remove_outliers(config: Any) -> bool:
    has_other_biases = any(getattr(config, name, False) for name in ("attention_bias", "mlp_bias"))
    return config.model_type in _FAMILIES and not has_other_biases


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    """Fixed random signs, then a Hartley transform: orthogonal at any width, and it spreads each entry over all."""
    signs = torch.randint(2, rows.shape[-1:], generator=torch.Generator().manual_seed(0)) * 2 - 1
    spectrum = torch.fft.fft(rows.float() * signs, norm="ortho")
    return spectrum.real - spectrum.imag


def _read_rotated(norm: Any, *readers: Any) -> None:
    """A rotation keeps lengths, so it passes through an RMS norm once the norm's gains are moved into its readers."""
    for reader in readers:
        _set(reader, _rotated(reader.weight.float() * norm.weight.float()))
    _set(norm, torch.ones_like(norm.weight))


def _rotate_heads(attention: Any) -> None:
    def by_head(rows: torch.Tensor) -> torch.Tensor:
        return _rotated(rows.unflatten(-1, (-1, attention.head_dim))).flatten(-2)

    _set(attention.v_proj, by_head(attention.v_proj.weight.T).T)
    _set(attention.o_proj, by_head(attention.o_proj.weight))
    if (bias := attention.v_proj.bias) is not None:
        bias.copy_(by_head(bias))


def _smooth(mlp: Any, peaks: torch.Tensor) -> None:
    """No rotation passes through the gate, so there the loud channels hand half of their range to the weights."""
    columns = mlp.down_proj.weight.float().square().mean(dim=0).sqrt().clamp(min=1e-6)
    scales = (peaks.clamp(min=peaks.median().item()) / columns).sqrt()
    scales /= scales.median()
    _set(mlp.up_proj, mlp.up_proj.weight.float() / scales[:, None])
    _set(mlp.down_proj, mlp.down_proj.weight.float() * scales)


def _inner_peaks(body: Any, tokenizer: Any) -> list[torch.Tensor]:
    """For each layer, how far each channel behind the gate rises above its token's others."""
    peaks: list[torch.Tensor] = []

    def note(_: Any, inputs: tuple[torch.Tensor]) -> None:
        inner = inputs[0][0, 1:]  # The first token is unlike all others.
        peaks.append((inner / inner.square().mean(dim=1, keepdim=True).sqrt()).abs().amax(dim=0))

    def widen(layer: Any, *_: Any) -> None:
        layer.float()

    def narrow(layer: Any, *_: Any) -> None:
        layer.half()

    # One layer at a time in float32: half precision is slow on a CPU, and all at once would double the memory.
    hooks = [
        hook
        for layer in body.layers
        for hook in (
            layer.register_forward_pre_hook(widen),
            layer.register_forward_hook(narrow),
            layer.mlp.down_proj.register_forward_pre_hook(note),
        )
    ]
    text = tokenizer.apply_chat_template(_SAMPLE, tokenize=False)
    ids = torch.tensor([tokenizer.encode(text, add_special_tokens=False)])
    body(inputs_embeds=body.embed_tokens(ids).float(), use_cache=False)
    for hook in hooks:
        hook.remove()
    return peaks


def _set(module: Any, weight: torch.Tensor) -> None:
    module.weight = torch.nn.Parameter(weight.to(module.weight.dtype).contiguous(), requires_grad=False)
