import pytest

from ripplewire.models.deberta import skip_unused_positions


def test_skipping_unused_positions_changes_no_output():
    import torch
    from transformers import DebertaV2Config, DebertaV2Model

    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    positions = {"position_buckets": 16, "max_position_embeddings": 64, "pos_att_type": ["p2c", "c2p"]}
    config = DebertaV2Config(
        num_hidden_layers=2, relative_attention=True, share_att_key=True, initializer_range=0.5, **sizes, **positions
    )
    model = DebertaV2Model(config).eval()
    texts = [torch.randint(50, (2, tokens)) for tokens in (40, 3, 9, 15, 16, 17)]
    with torch.inference_mode():
        before = [model(text).last_hidden_state.numpy() for text in texts]
        skip_unused_positions(model)
        for text, expected in zip(texts, before, strict=True):
            assert model(text).last_hidden_state.numpy() == pytest.approx(expected, abs=1e-4)
    assert model(texts[1]) and model.encoder.layer[0].attention.self.pos_ebd_size == 3
