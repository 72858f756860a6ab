"""Named embedders, on a tiny encoder whose files ask for one thing or another."""

import json

import numpy as np
import pytest
from tiny_models import save_tiny_model

from ctls.base.errors import InputError
from ctls.models.embedders import embed_queries, load_embedder, unit_rows

TEXTS = ["the bridge is shut today", "a ferry"]
POOLINGS = {
    "cls_token": lambda rows: rows[0],
    "mean_tokens": lambda rows: rows.mean(0),
    "lasttoken": lambda rows: rows[-1],
}


def by_hand(folder, texts, pooling="mean_tokens"):
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    states = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].detach().numpy() for text in texts]
    return unit_rows(np.array([POOLINGS[pooling](rows) for rows in states]))


def ask_for(folder, pooling, **settings):
    kinds = [("Transformer", ""), ("Pooling", "1_Pooling")]
    files = {
        "modules.json": [
            {"idx": place, "name": str(place), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for place, (kind, path) in enumerate(kinds)
        ],
        "1_Pooling/config.json": {"word_embedding_dimension": 32}
        | {f"pooling_mode_{name}": name == pooling for name in POOLINGS},
        "config_sentence_transformers.json": settings,
    }
    (folder / "1_Pooling").mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))


def test_an_encoder_that_asks_for_nothing_gets_the_mean(tmp_path):
    embedder = load_embedder(save_tiny_model(tmp_path, "bert"))
    assert embedder(TEXTS) == pytest.approx(by_hand(tmp_path, TEXTS), abs=1e-5)
    assert embedder([]).shape == (0, 32) and embedder(["bridge " * 900]).shape == (1, 32)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_tokens_are_pooled_as_the_files_ask(tmp_path, pooling):
    embedder = load_embedder(save_tiny_model(tmp_path, "bert"))
    ask_for(tmp_path, pooling)
    assert embedder(TEXTS) == pytest.approx(by_hand(tmp_path, TEXTS, pooling), abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"prompts": {"query": "Yes ", "document": "No "}},
        {"prompts": {"query": "Yes ", "passage": "No "}},
        {"prompts": {"query": "Yes ", "any": "No "}, "default_prompt_name": "any"},
    ],
)
def test_queries_and_passages_get_their_prefixes(tmp_path, settings):
    embedder = load_embedder(save_tiny_model(tmp_path, "bert"))
    ask_for(tmp_path, "mean_tokens", **settings)
    assert embedder(TEXTS) == pytest.approx(by_hand(tmp_path, [f"No {text}" for text in TEXTS]), abs=1e-5)
    assert embed_queries(embedder, ["court"]) == pytest.approx(by_hand(tmp_path, ["Yes court"]), abs=1e-5)


def test_an_encoder_that_brings_its_own_code_is_refused(tmp_path):
    embedder = load_embedder(save_tiny_model(tmp_path, "bert"))
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: ...")
    (tmp_path / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "custom.Module"}]))
    with pytest.raises(InputError, match="can't be loaded"):
        embedder(TEXTS)
    assert not (tmp_path / "ran").exists()
