"""Real tokenizers, protected tokens, prompts and gaps."""

import pytest
import torch
from pytest import approx
from transformers import AutoTokenizer

from diffusion.core.errors import StudyError
from diffusion.tokens import (
    ForwardProcess,
    build_forward_process,
    nll_bound,
    sample_tokens,
    token_loss,
)
from tests.test_tokens import CONFIGS, LINEAR, Toy, build, every_process

every_name = pytest.mark.parametrize("config", CONFIGS[:5], ids=str)
TEXTS = ["the cat sat on the mat", "hello"]


@pytest.fixture(scope="module")
def bert():
    return AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")


@pytest.fixture(scope="module")
def gpt2():
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    tokenizer.pad_token = tokenizer.eos_token
    tokenizer.add_special_tokens({"mask_token": "<|mask|>"})
    return tokenizer


def favouring(tokenizer, tokens):
    logits = torch.zeros(len(tokenizer))
    logits[tokens] = 30
    return lambda ids, t: logits.log_softmax(0).expand(*ids.shape, -1)


def encode(tokenizer, texts):
    return tokenizer(texts, padding=True, return_tensors="pt").input_ids


@every_name
def test_berts_special_tokens_are_neither_noised_scored_nor_drawn(config, bert):
    process, ids = build_forward_process(config, bert, LINEAR), encode(bert, TEXTS * 2)
    special = torch.isin(ids, torch.tensor(bert.all_special_ids))
    noisy = process(ids, torch.ones(4))
    noisy = noisy[0] if isinstance(noisy, tuple) else noisy
    assert torch.equal(noisy[special], ids[special]) and (noisy != ids).any()
    frame = [bert.cls_token_id, bert.sep_token_id]
    assert not process.noise[frame].any()
    logits = torch.zeros(*ids.shape, len(bert), requires_grad=True)
    token_loss(lambda *_: logits, process, ids, torch.full((4,), 0.9)).sum().backward()
    assert logits.grad.any() and not logits.grad[special].any()
    drawn = sample_tokens(favouring(bert, frame), process, (4, 8), 4)
    assert not set(drawn.flatten().tolist()) & set(bert.all_special_ids)


@every_name
def test_berts_gaps_are_filled(config, bert):
    process = build_forward_process(config, bert, LINEAR)
    prompt = encode(bert, ["the [MASK] sat on the [MASK]", "[MASK]"])
    drawn = sample_tokens(favouring(bert, bert.vocab["cat"]), process, (2, 8), 8, prompt=prompt)
    assert torch.equal(drawn, encode(bert, ["the cat sat on the cat", "cat"]))


def test_a_process_may_spare_the_protected_tokens(bert):
    class Sparing(ForwardProcess):
        def forward(self, input_ids, t):
            spared = torch.isin(input_ids, torch.tensor(bert.all_special_ids))
            return torch.where(spared, input_ids, super().forward(input_ids, t))

    network, ids = favouring(bert, []), encode(bert, TEXTS)
    ours, built_in = Sparing(bert, LINEAR), ForwardProcess(bert, LINEAR)
    losses = []
    for process in (ours, built_in):
        torch.manual_seed(0)
        losses.append(token_loss(network, process, ids, torch.full((2,), 0.9)))
    assert losses[0].any() and torch.equal(*losses)
    ours.protect([bert.pad_token_id])
    with pytest.raises(StudyError, match="spares some that are not `protected`"):
        token_loss(network, ours, ids)


def test_a_special_token_can_serve_as_noise(bert):
    config = {"name": "dropout", "noise_token_id": bert.unk_token_id}
    process, network = build_forward_process(config, bert, LINEAR), favouring(bert, 7592)
    assert nll_bound(network, process, encode(bert, ["hello"] * 8)).max() < 0.01
    assert bert.decode(sample_tokens(network, process, (1, 2), 4)[0]) == "hello hello"


def test_berts_texts_can_end_once_that_is_left_to_the_model(bert):
    process = build_forward_process({"name": "absorbing"}, bert, LINEAR, [bert.cls_token_id])
    ends = [bert.sep_token_id, bert.pad_token_id]
    drawn = sample_tokens(favouring(bert, ends), process, (4, 8), 4, prompt=[bert.cls_token_id])
    assert set(drawn[:, 1:].flatten().tolist()) == set(ends)


@every_name
def test_a_text_of_gpt2_can_end(config, gpt2):
    process, end = build_forward_process(config, gpt2, LINEAR), gpt2.eos_token_id
    assert (sample_tokens(favouring(gpt2, end), process, (8, 8), 4) == end).all()
    # A model that never ends a text pays for that.
    ended, late = torch.full((2, 8), end), torch.full((2,), 0.99)
    right, wrong = (token_loss(favouring(gpt2, x), process, ended, late).sum() for x in (end, 5))
    assert right < 0.01 < wrong


def test_prompts_of_several_lengths_are_continued(gpt2):
    process = build_forward_process({"name": "uniform"}, gpt2, LINEAR)
    batch = gpt2(["Hello", "Hello there you"], padding=True)
    network = favouring(gpt2, gpt2.vocab["!"])
    drawn = sample_tokens(
        network, process, (2, 5), 4, prompt=batch.input_ids, given=batch.attention_mask
    )
    assert gpt2.batch_decode(drawn) == ["Hello!!!!", "Hello there you!!"]


class Told(Toy):
    """The toy, once it is known that its last token is 2."""

    probs = Toy.probs * (Toy.sequences[:, 2] == 2) / Toy.probs[1::2].sum()
    given = (False, False, True)

    def __call__(self, ids, t):
        assert (ids[:, 2] == 2).all()
        return super().__call__(ids, t)


@every_process
def test_the_bound_and_the_sampler_are_conditional_on_what_is_given(config):
    toy = Told(config)
    texts, probs = toy.sequences[1::2], toy.probs[1::2]
    nats = nll_bound(toy, toy.process, texts.repeat(10_000, 1), toy.given).view(-1, 4)
    error = nats.std(0) / 100
    assert ((nats.mean(0) + probs.log()).abs() < 4 * error + 0.01).all() and error.max() < 0.3
    ids = sample_tokens(toy, toy.process, (2048, 3), 40, prompt=[0, 0, 2], given=toy.given)
    assert (ids[:, None] == texts).all(-1).double().mean(0) == approx(probs, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prompt": [0] * 5}, "at most 4"),
        ({"prompt": [[0]] * 3}, "1 or 2 equal rows"),
        ({"prompt": [[0], [0, 1]]}, "equal rows"),
        ({"prompt": "hello"}, "must be token ids"),
        ({"prompt": [0.5]}, "must be token ids"),
        ({"prompt": [-1]}, "holds id -1"),
        ({"prompt": [0, 1], "given": [True]}, "for each position"),
        ({"prompt": [0, 1], "given": [0, 2]}, "True or False"),
        ({"given": [True]}, "no prompt"),
    ],
)
def test_a_bad_prompt_is_refused(arguments, message):
    with pytest.raises(StudyError, match=message):
        sample_tokens(None, build("absorbing"), (2, 4), 4, **arguments)


@pytest.mark.parametrize(
    ("tokens", "message"), [([3], "id 3: it is the mask"), ([9], "id 9"), ([0, 1, 2], "every")]
)
def test_what_cannot_be_protected_is_refused(tokens, message):
    with pytest.raises(StudyError, match=message):
        build("absorbing").protect(tokens)
