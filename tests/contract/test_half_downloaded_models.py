"""A download that stopped after the weights, or that another process is still making."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from ripplewire.index.base import IndexUnavailable
from ripplewire.index.reranker import CrossReranker
from ripplewire.models.base import ModelUnavailable
from ripplewire.models.classifier import Classifier


@pytest.fixture
def without_a_tokenizer(reranker, tmp_path):
    reranker.relevance("Who?", ["Ann."])
    whole = Path(hf_hub_download(reranker.name, "config.json", local_files_only=True)).parent
    for name in ("config.json", "model.safetensors"):
        shutil.copy(whole / name, tmp_path)
    return str(tmp_path)


def test_a_reranker_without_its_tokenizer_scores_nothing(without_a_tokenizer):
    with pytest.raises(IndexUnavailable, match="tokenizer's files are missing"):
        CrossReranker(without_a_tokenizer).relevance("Who runs Acme?", ["The CEO of Acme is Ann."])


def test_a_judge_without_its_tokenizer_judges_nothing(without_a_tokenizer):
    judge = Classifier(without_a_tokenizer, "AutoModelForSequenceClassification")
    with pytest.raises(ModelUnavailable, match="tokenizer's files are missing"), judge.in_use():
        pass
