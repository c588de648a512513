import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fovea.models.architectures.cache import KVCache
from fovea.models.decoding import loop
from fovea.models.decoding.loop import Decoder
from fovea.models.decoding.prompt import Prompt
from fovea.models.decoding.single import SingleGeneration
from fovea.models.decoding.stops import before_stop, safe_to_show
from fovea.models.runtime.model import prefix_tokens
from fovea.settings import Settings
from tests import tiny


def prompt_for(model, seed=0, size=60, **fields):
    network = model.network
    memory = network.read(network.embed(tiny.tokens(size, seed)), [model.prefix])
    return Prompt([model.prefix, memory], tiny.tokens(5 + seed, 99), **fields)


def decode(model, prompts, **options):
    """Each prompt's completions, and the number of passes."""
    decoder, settings, steps = Decoder(model), Settings(**{"max_tokens": 12} | options), 0
    generations = [decoder.start(prompt, settings) for prompt in prompts]
    while running := [each for each in generations if not each.completions]:
        decoder.step(running)
        steps += 1
    return [each.completions for each in generations], steps


def best(model, prompt, **options):
    return decode(model, [prompt], **options)[0][0][0]


def generate(model, reference, seed, **options):
    tokens = prefix_tokens(model.chat) + tiny.tokens(60, seed) + tiny.tokens(5 + seed, 99)
    output = reference.generate(
        torch.tensor([tokens]),
        max_new_tokens=12,
        eos_token_id=sorted(model.chat.end_tokens),
        return_dict_in_generate=True,
        output_scores=True,
        **options,
    )
    return output, [tuple(t for t in row[len(tokens) :].tolist() if t) for row in output.sequences]


@pytest.mark.parametrize("seed", range(4))
def test_greedy_equals_generate(model, reference, seed):
    output, [expected] = generate(model, reference, seed)
    completion = best(model, prompt_for(model, seed))
    assert tuple(filter(None, completion.tokens)) == expected
    steps = zip(output.scores, completion.tokens, strict=True)
    logprobs = [float(scores[0].log_softmax(0)[token]) for scores, token in steps]
    assert completion.logprobs == pytest.approx(logprobs, abs=1e-3)


@pytest.mark.parametrize("length_penalty", [0.0, 1.0, 2.0])
@pytest.mark.parametrize("seed", range(3))
def test_beams_equal_generate(reference, seed, length_penalty):
    model = tiny.language_model()
    model.chat.end_tokens = frozenset(range(3, 30))  # so that beams end at different lengths
    output, expected = generate(
        model, reference, seed, num_beams=4, num_return_sequences=3, length_penalty=length_penalty
    )
    options = {"beams": 4, "n_best": 3, "length_penalty": length_penalty}
    [completions], _ = decode(model, [prompt_for(model, seed)], **options)
    found = [tuple(filter(None, each.tokens)) for each in completions]
    assert found == [tokens[: len(own)] for tokens, own in zip(expected, found, strict=True)]
    scores = [each.score for each in completions]
    assert scores == pytest.approx(output.sequences_scores.tolist(), abs=1e-3)


def test_four_beams_share_the_memory_of_one(model, monkeypatch):
    contexts = []

    def measured(*arguments):
        contexts.append(KVCache(*arguments))
        return contexts[-1]

    monkeypatch.setattr(loop, "KVCache", measured)
    for beams in (1, 4):
        best(model, prompt_for(model, size=800), beams=beams, max_tokens=Settings().max_tokens)
    assert len(contexts) == 2
    assert contexts[1].nbytes < 1.3 * contexts[0].nbytes


@pytest.mark.parametrize(
    "options",
    [{}, {"beams": 3}, {"temperature": 1.0, "seed": 1}, {"beams": 2, "top_p": 0.9, "seed": 1}],
)
def test_a_batch_gives_the_answers_that_each_gets_alone(options):
    model = tiny.language_model()
    model.chat.end_tokens = frozenset(range(3, 60))
    prompts = [prompt_for(model, seed, size=20 + 50 * seed) for seed in range(5)]
    together = [each[0].tokens for each in decode(model, prompts, **options)[0]]
    assert together == [best(model, prompt, **options).tokens for prompt in prompts]
    assert "seed" in options or len(set(map(len, together))) > 1


@pytest.mark.parametrize("options", [{}, {"temperature": 1.0, "seed": 3}])
def test_drafts_save_passes_and_change_nothing(model, options):
    plain = best(model, prompt_for(model), **options)
    misleading = [*plain.tokens[:6], 7, *plain.tokens[7:]]
    [[drafted]], steps = decode(model, [prompt_for(model, source=misleading)], **options)
    assert drafted.tokens == plain.tokens
    assert steps < len(plain.tokens) - 4


@pytest.mark.parametrize("beams", [1, 3])
def test_a_seed_repeats_a_sample_and_another_changes_it(model, beams):
    prompt = prompt_for(model)
    drawn = [best(model, prompt, temperature=1.5, seed=s, beams=beams).tokens for s in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


@pytest.mark.parametrize("options", [{"sample_top_k": 1}, {"top_p": 1e-6}, {"temperature": 1e-9}])
def test_the_narrowest_sample_is_greedy(model, options):
    prompt = prompt_for(model)
    assert best(model, prompt, **options).tokens == best(model, prompt).tokens


def test_samples_follow_the_tempered_distribution(model):
    search = SingleGeneration(
        model.chat, Prompt([], []), Settings(temperature=2.0, seed=0, max_tokens=600)
    )
    logits = torch.full((1, 448), -torch.inf)
    logits[0, 10], logits[0, 11] = 2 * torch.tensor([0.75, 0.25]).log()
    while not search.completions:
        search.advance(logits)
    assert search.completions[0].tokens.count(10) / 600 == pytest.approx(0.75, abs=0.05)


def test_a_repetition_penalty_stops_repeats(model):
    prompt = prompt_for(model)
    plain, penalised = (best(model, prompt, max_tokens=80, repetition_penalty=p) for p in (1, 50))
    assert len(set(plain.tokens)) < len(plain.tokens)
    assert len(set(penalised.tokens)) == len(penalised.tokens)


def spell(model, text, **options):
    """What a listener sees while the model writes `text` and ends, and the completion."""
    search, shown = SingleGeneration(model.chat, Prompt([], []), Settings(**options)), []
    for token in [*model.chat.encode(text), 2]:
        if not search.completions:
            search.advance(torch.eye(448)[token][None])
            shown.append(search.text)
    return shown, search.completions[0]


@pytest.mark.parametrize(
    ("options", "text", "finish"),
    [
        ({}, "the tenant shall pay 日本", "end"),
        ({"stop": "ant sha"}, "the ten", "stop"),
        ({"stop": ["pay", "hal"]}, "the tenant s", "stop"),
        ({"stop": "tenant must"}, "the tenant shall pay 日本", "end"),
        ({"stop": "本"}, "the tenant shall pay 日", "stop"),
    ],
)
def test_streaming_never_shows_what_the_answer_lacks(model, options, text, finish):
    shown, completion = spell(model, "the tenant shall pay 日本", **options)
    assert (completion.text, completion.finish) == (text, finish)
    assert all(text.startswith(each) for each in shown)


def test_the_length_limit_is_reported_and_drops_half_a_character(model):
    _, completion = spell(model, "日本", max_tokens=4)
    assert (completion.text, completion.finish) == ("日", "length")


@settings(derandomize=True, deadline=None)
@given(st.text("abc", max_size=12), st.lists(st.text("abc", min_size=1, max_size=4), max_size=3))
def test_nothing_shown_is_ever_taken_back(text, stops):
    shown = []
    for end in range(len(text) + 1):
        if (kept := before_stop(text[:end], stops)) != text[:end]:
            break
        shown.append(safe_to_show(kept, stops))
    assert all(kept.startswith(each) for each in shown)
