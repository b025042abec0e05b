"""Removing outliers must not change what a model computes. The models are tiny and random."""

from types import SimpleNamespace

import pytest

TOKENIZER = SimpleNamespace(apply_chat_template=lambda *_, **__: "", encode=lambda *_, **__: list(range(40)))
SHAPE = {"vocab_size": 50, "hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 2, "head_dim": 12}


@pytest.mark.parametrize("family", ["llama", "mistral", "qwen2", "qwen3"])
def test_the_rewritten_model_gives_the_same_scores_from_flatter_activations(family):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    from ripplewire.models.outliers import can_remove_outliers, remove_outliers

    torch.manual_seed(0)
    config = AutoConfig.for_model(
        family, **SHAPE, num_attention_heads=4, num_key_value_heads=2, tie_word_embeddings=True
    )
    assert can_remove_outliers(config)
    model = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for name, parameter in model.named_parameters():
        parameter.normal_(1 if "norm" in name else 0, 0.2)
    model.model.embed_tokens.weight[:, 7] = 10

    def run():
        output = model.float()(torch.arange(5, 25)[None], output_hidden_states=True)
        hidden = output.hidden_states[0]
        return output.logits, hidden.abs().max() / hidden.square().mean().sqrt()

    scores, peak = run()
    remove_outliers(model.half(), TOKENIZER)
    new_scores, new_peak = run()
    assert (new_scores - scores).abs().max() < 0.01 * scores.abs().max()
    assert new_peak < peak / 2
