import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pww
from pww.engine import lib
from pww.engine.stream import Search, Stream, to_native_logits
from pww.model.native import native_model
from pww.model.scoring import Scoring
from pww.model.thresholds import threshold
from pww.model.weights import load_model
from pww.outputs import OUTPUTS, WORD_END
from pww.phones import CLASS_OF, CLASSES
from tests.engine.logits import SAKURA, logits, say

SAID = say(SAKURA)


def spots(script, phones=SAKURA, **options):
    return pww.KeywordSpotter("phrase", phones, **options).run(logits(script))


def test_a_clear_utterance_fires_once_with_its_span():
    (spot,) = spots(f"-:10 {SAID} -:30")
    assert (spot.start, spot.end) == (10, 40)


def test_a_stale_first_phone_does_not_block_a_weak_true_start():
    (spot,) = spots(f"S:5 -:70 S?:4 {say('AA K UH R AH')} -:20")
    assert spot.start >= 75


@pytest.mark.parametrize("sensitivity", [0.5, 1])
@pytest.mark.parametrize(
    ("phones", "said"),
    [(SAKURA, "S AA K"), ("HH EY . AO R B AH T", "AO R B AH T"), (SAKURA, "S AA K UH R")],
)
def test_every_phone_needs_its_own_evidence(phones, said, sensitivity):
    assert spots(f"-:20 {say(phones.replace('.', ''), 8)} -:30", phones, sensitivity=sensitivity)
    assert not spots(f"-:20 {say(said, 8)} -:30", phones, sensitivity=sensitivity)


def test_it_fires_at_the_peak_with_the_best_score():
    rows = logits(f"-:10 {say('S AA K UH R')} AH?:3 AH:6 -:30")
    spotter = pww.KeywordSpotter("phrase", SAKURA, threshold=-60)
    (spot,) = spotter.run(rows)
    assert spot.score == spotter.best_score()
    assert spot.end > 38


def test_one_frame_spikes_are_a_perfect_utterance():
    rows = logits(f"-:10 {SAID} -:10")
    assert (rows[:, CLASSES : 2 * CLASSES].argmax(1) > 0).sum() == 6
    assert pww.KeywordSpotter("phrase", SAKURA).best_score(rows) > -2


def test_a_hit_in_the_refractory_time_is_dropped_not_delayed():
    twice = f"-:10 {SAID} -:8 {SAID} -:200"
    assert [spot.end for spot in spots(twice)] == [40]
    assert [spot.end for spot in spots(twice, refractory=0.5)] == [40, 78]


def test_trailing_silence_does_not_count_towards_the_least_length():
    assert not spots(f"-:10 {say(SAKURA, 2)} -:60", threshold=-100)
    assert spots(f"-:10 {say(SAKURA, 2)} -:60", least_frames_per_phone=2)


@pytest.mark.parametrize(
    ("own", "rival"),
    [("L AA K", "AH N L AA K"), ("S IH K S", "S IH K S T IY")],
)
def test_a_rival_that_fits_better_stops_a_candidate(own, rival):
    def found(said, *rivals):
        search = Search((tuple(own.split()),), -90, -90, 1, 2, evidence_ratio=0, rivals=rivals)
        stream = Stream(native_model(load_model()), [search])
        return len(stream.search(to_native_logits(logits(f"-:10 {said} -:40"))))

    right, other = (say(phones.replace(".", "")) for phones in (own, rival))
    unlike = tuple(rival.split())
    assert (found(right), found(other)) == (1, 1)
    assert (found(right, unlike), found(other, unlike)) == (1, 0)


def test_stress_digits_are_accepted_and_unknown_phones_refused_by_name():
    assert spots(f"-:10 {SAID} -:9", ["s", "AA1", "K", "UH0", "R", "AH0"])
    with pytest.raises(pww.PhraseError, match="'QX'"):
        pww.KeywordSpotter("phrase", "S QX K")


@pytest.mark.parametrize("said", ["T AH M EY T OW", "T AH M AA T OW"])
def test_every_pronunciation_is_heard(said):
    assert pww.KeywordSpotter("tomato").run(logits(f"-:5 {say(said)} -:5"))


def test_each_phrase_has_its_own_threshold():
    assert (
        threshold(pww.Phrase("the"), False) > threshold(pww.Phrase("hey purple zebra"), False) + 5
    )


def test_a_common_pronunciation_does_not_make_a_rare_one_harder_to_say():
    rare, common = "Z OY JH UH M OY", "AH N D AH T AH"
    rows = logits(f"-:5 {say(rare)} -:5")
    alone, both = (pww.KeywordSpotter("p", phones) for phones in (rare, (rare, common)))
    assert both.best_score(rows) - both.threshold > alone.best_score(rows) - alone.threshold - 1.5
    assert both.best_score(logits(f"-:5 {say(common)} -:5")) < both.best_score(rows) - 3


def test_a_confusable_phone_has_a_price_and_any_other_is_ruled_out():
    spotter = pww.KeywordSpotter("phrase", SAKURA)
    exact, confused, wrong = (
        spotter.best_score(logits(f"-:5 {say(SAKURA.replace('K', phone))} -:5")) for phone in "KGM"
    )
    assert exact - 1 > confused > wrong + 5


def test_a_phone_must_last_its_least_duration():
    clipped = f"-:10 {say('S AA')} K:1 {say('UH R AH')} -:10"
    best = [
        pww.KeywordSpotter("p", SAKURA, least_phone_frames=n).best_score(logits(clipped))
        for n in (1, 3)
    ]
    assert best[0] > best[1] + 3


def test_a_phrase_drawn_out_past_its_limit_is_not_heard():
    slow = f"-:10 {say(SAKURA, 18)} -:10"
    assert spots(slow)
    assert not spots(slow, most_frames_per_phone=10)


@pytest.mark.parametrize("unsaid", [slice(10, 20), slice(45, 55)], ids=["first", "last"])
def test_a_word_at_either_end_needs_evidence_however_clear_the_rest(unsaid):
    phones = "HH EY . AO R B AH T . G OW"
    rows = logits(f"-:10 {say(phones.replace('.', ''))} -:20")
    spotter = pww.KeywordSpotter("phrase", phones)
    assert spotter.run(rows)
    rows[unsaid, 0] = 20  # silence, by 6 bits
    assert pww.KeywordSpotter("phrase", phones, evidence_ratio=0).run(rows)
    assert not spotter.run(rows)


@pytest.mark.parametrize(("first", "is_heard"), [("HH", True), ("S", False)])
def test_a_short_word_needs_no_evidence_of_its_h(first, is_heard):
    phones = f"{first} EY . AO R B AH T"
    rows = logits(f"-:10 {say(phones.replace('.', ''))} -:20")
    rows[10:15, 0] = 20  # silence, by 6 bits
    assert bool(pww.KeywordSpotter("phrase", phones).run(rows)) == is_heard


def test_an_h_costs_the_same_however_deep_the_silence_in_its_place():
    def score(silence):
        rows = logits(f"-:10 {say('HH EY AO R B AH T')} -:20")
        rows[10:15, 0] = silence
        (spot,) = pww.KeywordSpotter("phrase", "HH EY . AO R B AH T").run(rows)
        return spot.score

    assert score(30) == pytest.approx(score(22), abs=0.2)


def test_enough_frames_must_be_evidence():
    rows = logits(f"-:10 {SAID} -:10")
    rows[10:40, CLASS_OF["ZH"]] = np.tile([20, 20, 0, 20, 0], 6)
    heard = [
        pww.KeywordSpotter("p", SAKURA, threshold=-60, evidence_ratio=r).run(rows)
        for r in (0.25, 0.9)
    ]
    assert [len(found) for found in heard] == [1, 0]


@pytest.mark.parametrize("spread", [1, 4, 40])
def test_a_phones_score_follows_its_definition(spread):
    """In floats, which also catches a compiler that vectorises the integers wrongly."""
    scoring = replace(
        Scoring(),
        spike_weight=0,
        insertion_weight=0,
        mismatch_weight=0.1,
        knee_slope=0.5,
        knee=-3,
        least_phone_score=-30,
        short_phone_penalty=0,
        long_phone_penalty=0,
    )
    rows = np.random.default_rng(0).normal(0, spread, (10, OUTPUTS)).clip(-40, 40)
    stream = Stream(native_model(load_model(), scoring))
    stream.search(to_native_logits(rows))
    evidence, phone = stream.engine.segments, CLASS_OF["M"]
    bits = ((rows[:, phone] - np.logaddexp.reduce(rows[:, :CLASSES], 1)) / np.log(2)).clip(-20)
    for frames in range(2, 9):
        plain = scoring.frame_weight * bits[-frames:].mean() + 0.1 * bits[-frames:].sum()
        found = evidence.score[phone][evidence.slot + 1 - frames] / lib.PWW_ONE
        assert found == pytest.approx(plain + 0.5 * min(plain + 3, 0), rel=0.03)


def test_words_may_have_a_pause_between_them():
    assert spots(f"-:5 {say('HH EY')} -:25 {say('AO R B AH T')} -:5", "HH EY . AO R B AH T")


def test_a_very_long_phrase_is_heard():
    phones = " ".join([SAKURA] * 8)
    assert len(spots(f"-:5 {say(phones, 4)} -:5", phones)) == 1


def test_step_agrees_with_run_and_reset_forgets():
    rows, spotter = logits(f"-:10 {SAID} -:20"), pww.KeywordSpotter("phrase", SAKURA)
    stepped = [spot for row in rows if (spot := spotter.step(row))]
    assert stepped == spotter.run(rows) != []
    spotter.reset()
    assert spotter.best_score() == -np.inf


def test_a_single_head_will_do():
    assert pww.KeywordSpotter("p", SAKURA).run(logits(f"{SAID}")[:, :CLASSES])


@pytest.mark.parametrize("rows", [np.zeros((3, 41)), np.full((3, 40), np.nan), np.zeros(40)])
def test_wrong_logits_are_refused(rows):
    with pytest.raises(pww.AudioError):
        pww.KeywordSpotter("sakura").run(rows)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["S AA", "S AA S", "K . G AH", "T IY . T"]),
    st.integers(0, 40),
)
def test_the_search_agrees_with_trying_every_division(seed, phones, lead_in):
    """Each phone's score over each stretch is read from the engine: the search is on trial."""
    steps, frames = phones.split(), 13
    rng = np.random.default_rng(seed)
    model = native_model(load_model(), replace(load_model().scoring, fast_speech_penalty=0))
    stream = Stream(model)
    stream.search(to_native_logits(np.zeros((lead_in, OUTPUTS))))  # so that the rings wrap anywhere
    stream.set_searches([Search((tuple(steps),), 0, 0, 0, 1, 32, 0, beam_margin=120)])
    evidence, stretch, word_start = stream.engine.segments, {}, []
    rows = rng.normal(0, 1.5, (frames, OUTPUTS))
    rows[:, WORD_END] = 30
    for end, row in enumerate(to_native_logits(rows), 1):
        stream.search(row[None])
        word_start.append(evidence.word_start)
        for step, start in itertools.product(steps, range(end)):
            slot = (evidence.slot - (end - 1 - start)) % lib.PWW_LONGEST_PHONE
            stretch[step, start, end] = evidence.score[CLASS_OF.get(step, 0)][slot]
        totals = [
            word_start[cuts[0]]
            + sum(
                stretch[step, a, b] if a < b else 0 if step == "." else lib.PWW_DEAD
                for step, (a, b) in zip(steps, itertools.pairwise([*cuts, end]), strict=True)
            )
            for cuts in itertools.combinations_with_replacement(range(end), len(steps))
        ]
        best = max(totals) / lib.PWW_ONE
        assert stream.take_best_score() == (best if best >= -120 else -np.inf)
