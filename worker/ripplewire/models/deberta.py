"""Sparing DeBERTa work that cannot change its result.

Each of its layers projects all 512 relative positions on every call, which for a short text costs more than the text
itself. A text of n tokens reads only the positions from -n to n, so the others are cut off first.
"""

from functools import partial
from typing import Any


def skip_unused_positions(model: Any) -> None:
    """Other models are left as they are. Afterwards, the model must serve one call at a time."""
    from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention

    for module in model.modules():
        if isinstance(module, DisentangledSelfAttention) and module.relative_attention:
            module.register_forward_pre_hook(partial(_narrow, module.pos_ebd_size), with_kwargs=True)


def _narrow(middle: int, attention: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    tokens = args[0].size(1)
    attention.pos_ebd_size = span = min(tokens, middle)
    return args, kwargs | {"rel_embeddings": kwargs["rel_embeddings"][middle - span : middle + span]}
