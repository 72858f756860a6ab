"""The local back end, on tiny models of four architectures."""

import json
import random
from pathlib import Path

import pytest
from tiny_models import WORDS, save_tiny_model

from ctls.base.errors import InputError, ModelError
from ctls.models.backends import Prompt
from ctls.models.language import load_language_model
from ctls.models.local import Local, encode, yes_probability

START = "the bridge is shut and "


def some_prompts(**settings):
    generator = random.Random(0)
    texts = [START + " ".join(generator.choices(WORDS[7:], k=generator.randint(1, 12))) for _ in range(12)]
    return [Prompt(text, generator.randint(1, 12), shared=len(START), **settings) for text in texts]


def plain_generate(backend, prompt):
    """The answer and the first token's logits, as transformers gives them for this prompt alone."""
    import torch

    ids = torch.tensor([encode(prompt, backend.tokenizer)])
    output = backend.model.generate(
        ids, max_new_tokens=prompt.max_tokens, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    answer = output.sequences[0, -len(output.logits) :]
    return backend.tokenizer.decode(answer, skip_special_tokens=True), output.logits[0][0]


@pytest.mark.parametrize("kind", ["llama", "gpt2", "mistral", "t5"])
def test_replies_are_those_of_a_plain_generate_loop(tmp_path, kind):
    backend = Local(save_tiny_model(tmp_path, kind), concurrency=5)
    replies = dict(backend.replies(some_prompts() + some_prompts(yes_no=True)))
    assert len(replies) == 24 and len({reply.text for reply in replies.values()}) > 3
    for prompt, reply in replies.items():
        text, logits = plain_generate(backend, prompt)
        if prompt.yes_no:
            assert reply.yes == pytest.approx(yes_probability(logits, backend.tokenizer), abs=1e-3)
        else:
            assert reply.text == text


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_examples_are_read_with_the_prompt_and_only_once(tmp_path, kind):
    backend = Local(save_tiny_model(tmp_path, kind))
    prompts = some_prompts(examples=(("a ferry today", "No"),))
    for prompt, reply in backend.replies(prompts):
        assert reply.text == plain_generate(backend, prompt)[0]
    draft = backend._draft(prompts[0])
    shared = backend.tokenizer.decode(draft.prompt[: draft.shared]).replace("<user> ", "").replace("<unk> ", "")
    assert shared == f"a ferry today No {START}".strip()


def test_a_probability_does_not_depend_on_the_batch_at_all(tmp_path):
    name, prompts = save_tiny_model(tmp_path), some_prompts(yes_no=True)
    together = dict(Local(name).replies(prompts))
    [(prompt, alone)] = Local(name).replies(prompts[-1:])
    assert alone.yes == together[prompt].yes


def test_a_second_run_never_loads_the_weights_but_new_weights_are_noticed(tmp_path):
    name = save_tiny_model(tmp_path)
    first = load_language_model(name)(some_prompts())
    again = load_language_model(name)
    assert again(some_prompts()) == first and again.usage.model_calls == 0 and "model" not in vars(again.backend)
    changed = load_language_model(save_tiny_model(tmp_path, seed=1))
    assert changed(some_prompts()) != first and changed.usage.cached_calls == 0


def test_room_follows_the_model_and_overflow_is_a_model_error(tmp_path):
    name = save_tiny_model(tmp_path, "gpt2")
    assert [Local(name, context).room(10) for context in (None, 32, 1000)] == [54, 22, 54]
    with pytest.raises(ModelError, match="failed"):
        load_language_model(name)([Prompt("bridge " * 100)])


def test_a_model_that_brings_its_own_code_is_refused(tmp_path):
    name = save_tiny_model(tmp_path)
    Path(name, "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    Path(name, "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="can't be loaded"):
        load_language_model(name)([Prompt("bridge")])
    assert not (tmp_path / "ran").exists()


def test_a_model_without_a_head_is_refused(tmp_path):
    name = save_tiny_model(tmp_path)
    Local(name).model.model.save_pretrained(name)
    with pytest.raises(InputError, match="can't write text"):
        load_language_model(name)([Prompt("bridge")])


@pytest.mark.parametrize("options", [{"name": ""}, {"concurrency": 0}, {"context": 0}, {"thinking": 100}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        load_language_model(**{"name": "tiny"} | options)
