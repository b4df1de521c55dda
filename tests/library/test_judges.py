"""The text judge, its rivals, and the bundle that ties it to the thresholds."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import pww
from pww.audio import read_audio
from pww.audio.acoustics import reverberate, simulated_room, with_peak
from pww.detect.judges import Judges, Sound, surprisal
from pww.detect.recogniser import DEFAULT_JUDGE, Recogniser, shared_recogniser
from pww.detect.rivals import commands_of
from pww.detect.verifier import shared_verifier
from pww.engine.stream import Stream
from pww.model.thresholds import search_for, thresholds_of
from pww.model.weights import load_model


def fired(phrase, samples, **options):
    detector = pww.Detector(phrase, **options)
    return len(detector.process(samples) + detector.flush())


def say(text, tmp_path):
    if not shutil.which("flite"):
        pytest.skip("needs flite")
    subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", tmp_path / "a.wav"], check=True)
    return np.pad(read_audio(tmp_path / "a.wav"), 8000)


@pytest.mark.parametrize(
    ("phrase", "other"),
    [
        ("lock the door", "unlock the door"),
        ("unlock the door", "lock the door"),
        ("start the music", "stop the music"),
        ("stop the music", "start the music"),
        ("mute the sound", "unmute the sound"),
        ("wait fifty minutes", "wait thirty minutes"),
        ("hey mycroft", "hey microsoft"),
    ],
)
def test_a_phrase_is_heard_and_its_rival_is_not_taken_for_it(clips, phrase, other):
    own, others = (read_audio(clips / f"near/{t.replace(' ', '-')}.opus") for t in (phrase, other))
    assert (fired(phrase, own), fired(phrase, others)) == (3, 0)


@pytest.mark.parametrize(
    ("phrase", "meant", "other"),
    [
        ("set volume to twenty", "set volume to twenty please", "set volume to twenty five"),
        ("five minute timer", "a five minute timer", "forty five minute timer"),
        ("alarm at 7:30", "alarm at seven thirty", "alarm at seven thirteen"),
        ("open the garage", "please open the garage", "don't open the garage"),
        ("reboot the computer", "now reboot the computer", "do not reboot the computer"),
        ("pause the music", "if not, pause the music", "don't pause the music"),
        ("turn clockwise", "turn clockwise", "turn counterclockwise"),
        ("mute-the-sound", "mute the sound", "unmute the sound"),
    ],
)
def test_a_longer_number_or_a_negation_makes_it_another_command(tmp_path, phrase, meant, other):
    assert [fired(phrase, say(text, tmp_path)) for text in (meant, other)] == [1, 0]


@pytest.mark.parametrize(
    "pair", [("lock the gate", "unlock the gate"), ("kitchen lights on", "kitchen lights off")]
)
def test_the_engine_alone_tells_a_phrase_from_its_opposite(tmp_path, pair):
    said = [say(text, tmp_path) for text in pair]
    heard = [[fired(text, samples, verify=False) for samples in said] for text in pair]
    assert heard == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("phrase", "said"),
    [("smart mirror", "smart-meter"), ("computer", "commuter")],
)
def test_a_neighbour_does_not_fire(clips, phrase, said):
    assert fired(phrase, read_audio(clips / f"near/{said}.opus")) == 0


@pytest.mark.parametrize(("phrase", "said"), [("commuter", "computer"), ("alexis", "alexa")])
def test_a_common_word_from_real_speakers_does_not_fire_its_rarer_neighbour(takes, phrase, said):
    assert sum(fired(phrase, samples) for samples in takes(said, 20)) <= 1


def test_a_higher_sensitivity_lets_in_a_near_word_but_never_the_opposite(clips):
    near, opposite = (read_audio(clips / f"near/{t}.opus") for t in ("commuter", "unlock-the-door"))
    assert fired("computer", near) < fired("computer", near, sensitivity=1)
    assert fired("lock the door", opposite, sensitivity=1) == 0


def test_an_opposite_that_is_written_in_kanji_is_a_rival_in_both_modes():
    phrase = pww.Phrase("でんきをつけて", language="ja")
    (off,) = [rival.said for rival in commands_of(phrase) if "消" in rival.said.spellings[0]]
    assert off.pronunciations[0] in search_for(phrase, False, load_model()).rivals


def test_english_talk_does_not_fire_phrases_in_other_languages(talk):
    typed = {"wurde": "de", "Gebäude": "de", "assemblées": "fr", "struttura": "it"}
    phrases = [pww.Phrase(text, language=language) for text, language in typed.items()]
    assert fired(phrases, talk[: 300 * 16_000]) == 0


def test_a_phrase_with_phones_is_told_from_its_opposite_too(tmp_path):
    phrase = pww.Phrase("lock the gate", "L AA K . DH AH . G EY T", sensitivity=1)
    assert fired(phrase, say("lock the gate", tmp_path)) == 1
    assert fired(phrase, say("unlock the gate", tmp_path)) == 0


def test_a_label_for_other_phones_is_not_judged_by_its_text(tmp_path):
    phrase = pww.Phrase("number one", "P ER P AH L . Z IY B R AH")
    assert fired(phrase, say("purple zebra", tmp_path)) == 1


def test_a_text_that_the_judge_expects_must_score_better_than_one_that_surprises_it():
    def scale(text):
        phrase = pww.Phrase(text)
        thresholds = thresholds_of(phrase, True)
        return thresholds.scale(surprisal(shared_recogniser(), phrase))

    assert scale("university") > 1 > scale("zorblax")
    # An everyday phrase already has the strictest threshold that can still be met.
    assert scale("of course") == 1


def test_texts_score_alike_in_one_tree_and_apart(tmp_path):
    judge, samples = shared_recogniser(), say("close the door", tmp_path)[6000:-6000]
    texts = [judge.vocabulary.encode(t) for t in ("close the door", "close the drawer", "close")]
    together = judge.encode(samples, "en").score(texts)
    decoding = judge.encode(samples, "en")
    for text, expected in zip(texts, together, strict=True):
        assert decoding.score([text])[0] == pytest.approx(expected, abs=0.7)
    assert decoding.likeliest_text(8).lower() == "close the door"


@pytest.mark.parametrize("text", ["zorblax wouldn't", "küchenlicht", "señor 2048", "電気をつけて"])
def test_the_vocabulary_splits_words_as_whisper_does(text):
    tokenizers = pytest.importorskip("tokenizers", reason="needs the `transcribe` extra")
    try:
        theirs = tokenizers.Tokenizer.from_pretrained("openai/whisper-base")
    except OSError:
        pytest.skip("needs Whisper's tokenizer from Hugging Face")
    vocabulary = shared_recogniser().vocabulary
    tokens = [vocabulary.tokens[at] for at in vocabulary.encode(text)]
    written = b"".join(tokens).decode()
    assert written.lower() == f" {text}"
    assert list(map(len, tokens)) == list(
        map(len, theirs.encode(written, add_special_tokens=False).tokens)
    )


def saved(tmp_path, **changes):
    model = load_model()
    changed = replace(model, calibration=replace(model.calibration, **changes))
    (tmp_path / "model.pww").write_bytes(changed.to_bytes())
    return tmp_path / "model.pww"


def test_networks_that_were_not_fitted_together_are_refused(tmp_path):
    with pytest.raises(pww.ModelError, match="another verifier"):
        pww.Detector("sakura", model=saved(tmp_path, verifier_id="0" * 12))
    other = saved(tmp_path, text=replace(load_model().calibration.text, judge_id="0"))
    with pytest.raises(pww.ModelError, match="another text judge"):
        pww.Detector("sakura", model=other)
    assert pww.Detector("sakura", model=other, verify=False).model_id != load_model().id


def test_a_model_file_that_names_no_judges_still_hears(tmp_path):
    model = saved(tmp_path, verifier_id=None, text=None)
    assert b"verifier_id" not in model.read_bytes()
    assert fired("purple zebra", say("purple zebra", tmp_path), model=model) == 1


def test_damaged_weights_are_refused(tmp_path):
    shutil.copy(DEFAULT_JUDGE / "encoder.onnx", tmp_path)
    weights = bytearray((DEFAULT_JUDGE / "encoder.weights").read_bytes())
    weights[5_000_000] ^= 1
    (tmp_path / "encoder.weights").write_bytes(weights)
    with pytest.raises(pww.ModelError, match="damaged"):
        Recogniser(tmp_path).load()


def test_backoff_spares_the_judges_in_babble_and_lets_a_phrase_through(talk, takes, monkeypatch):
    voices = sum(np.resize(np.roll(talk, 50_000 * at), 240 * 16_000) / 8 for at in range(6))
    room = simulated_room(0.7, -5, np.random.default_rng(0))
    babble = with_peak(reverberate(voices.astype(np.float32), room), 3000)
    phrase = np.pad(with_peak(takes("smart mirror", 1)[0].astype(np.float32), 20_000), 8000)
    score = Judges.score

    def judged():
        calls = []
        monkeypatch.setattr(Judges, "score", lambda *given: calls.append(1) or score(*given))
        assert fired("smart mirror", np.concatenate([babble, phrase])) == 1
        return len(calls)

    with_backoff = judged()
    monkeypatch.setattr(Stream, "dismiss", lambda _: None)
    assert with_backoff < 0.7 * judged()


@pytest.mark.parametrize(
    ("before", "phrase", "is_judged"),
    [("", "banana", False), ("a big", "banana", True), ("", "lock the gate", True)],
)
def test_clear_phones_need_the_text_judge_only_after_speech_or_with_an_opposite(
    before, phrase, is_judged, tmp_path, monkeypatch
):
    calls, encode = [], Recogniser.encode
    monkeypatch.setattr(Recogniser, "encode", lambda *given: calls.append(1) or encode(*given))
    assert fired(phrase, say(f"{before} {phrase}", tmp_path)) == 1
    assert bool(calls) == is_judged


def test_a_long_phrase_gets_no_more_slack_before_the_text_judge_is_skipped(tmp_path):
    phrase = pww.Phrase("purple banana umbrella")
    samples = say(phrase.text, tmp_path)
    rows = shared_verifier().logits(samples[: len(samples) // 640 * 640])
    sound = Sound(load_model(), rows, len(rows) - 25)
    assert [sound.leaves_no_doubt(phrase, score, ()) for score in (-14, -16)] == [True, False]
