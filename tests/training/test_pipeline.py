"""The whole recipe, in miniature, on synthetic voices."""

import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from pww.cli import pww
from pww.detect.recogniser import Recogniser
from pww.detect.verifier import DEFAULT_VERIFIER, Verifier, shared_verifier
from pww.detect.whisper_features import whisper_features
from pww.engine.frontend import features
from pww.errors import ModelError, PwwError
from pww.model.weights import DEFAULT_MODEL, load_model
from pww.outputs import FRAME_HEAD, OUTPUTS
from pww.tools.recordings import read_recordings
from pww.tools.reference import integer_logits

torch = pytest.importorskip("torch", reason="needs the `train` extra")

from pww.tools.training.data.align import align  # noqa: E402
from pww.tools.training.data.corpus import Corpus  # noqa: E402
from pww.tools.training.data.examples import examples  # noqa: E402
from pww.tools.training.data.long_audio import hear_all  # noqa: E402
from pww.tools.training.data.speech import cut_words, draw_out  # noqa: E402
from pww.tools.training.data.stock import Supply  # noqa: E402
from pww.tools.training.int8 import quantize  # noqa: E402
from pww.tools.training.networks.features import engine_features, whisper_batch  # noqa: E402
from pww.tools.training.networks.loss import phone_losses  # noqa: E402
from pww.tools.training.networks.tcn import Tcn  # noqa: E402
from pww.tools.training.networks.train import batches, load_network  # noqa: E402
from pww.tools.training.networks.whisper import Teacher  # noqa: E402
from tests.engine.logits import logits, say  # noqa: E402

NOUNS = [
    "garden",
    "window",
    "pencil",
    "basket",
    "dragon",
    "harvest",
    "lantern",
    "monster",
    "blanket",
    "chimney",
    "velvet",
    "thunder",
]


def run(*arguments):
    result = CliRunner().invoke(pww, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    folder, rows, rng = tmp_path_factory.mktemp("training"), [], np.random.default_rng(0)
    for number in range(40):
        text = "The {} stood beside seven {} boxes.".format(*rng.choice(NOUNS, 2))
        voice = ["-v", "en-us", "-s", "135", "-p", str(30 + number)]
        subprocess.run(["espeak-ng", *voice, "-w", folder / f"{number}.wav", text], check=True)
        rows.append(json.dumps({"audio": f"{number}.wav", "speaker": f"s{number}", "text": text}))
    (folder / "list.jsonl").write_text("\r\n".join(rows), encoding="utf-8-sig")
    assert "hours of speech" in run("prepare", folder / "corpus", "--speech", folder / "list.jsonl")
    run("align", folder / "corpus")
    assert len(Corpus(folder / "corpus").alignments) >= 20
    return folder / "corpus"


@pytest.fixture(scope="module")
def checkpoint(corpus):
    """Killed in mid-run, then resumed."""
    path = corpus.parent / "engine.pt"
    arguments = ["train", corpus, path, "--from-shipped", "--save-every", "0", "--steps"]
    with subprocess.Popen([sys.executable, "-m", "pww", *arguments, "9999"]) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    killed = torch.load(path)
    run(*arguments, killed["step"] + 2)
    resumed = torch.load(path)
    adam_steps = {int(state["step"]) for state in resumed["optimisers"][1]["state"].values()}
    assert adam_steps == {resumed["step"]} == {killed["step"] + 2}
    return path


def test_the_four_steps_give_back_the_model_that_training_began_from(corpus, checkpoint):
    with pytest.raises(ModelError, match="calibrate"):
        run("quantize", "export", checkpoint, corpus.parent / "early.pww")
    assert "at most" in run("quantize", "sanity", corpus, checkpoint)
    run("quantize", "calibrate", corpus, checkpoint)
    assert "agree on" in run("quantize", "verify", corpus, checkpoint)
    run("quantize", "export", checkpoint, corpus.parent / "model.pww")
    ((_, samples),) = quantize.sample_audio(corpus, 1, 0)
    made, shipped = (
        integer_logits(load_model(path), features(samples))[:, FRAME_HEAD].argmax(1)
        for path in (corpus.parent / "model.pww", None)
    )
    assert np.mean(made == shipped) > 0.8


def test_a_checkpoint_of_another_shape_is_refused_by_name(checkpoint, tmp_path):
    saved = torch.load(checkpoint)
    del saved["average"]["fine.weight"]
    torch.save(saved, tmp_path / "other.pt")
    with pytest.raises(ModelError, match=r"other\.pt holds a network of another shape"):
        load_network(tmp_path / "other.pt", "engine")


def test_verify_fails_ranges_that_clip(corpus, checkpoint):
    network, audio = load_network(checkpoint, "engine"), quantize.sample_audio(corpus, 10, 0)
    ranges = quantize.calibrate(network, audio)
    clipping = [(low / 8, high / 8) for low, high in ranges]
    with pytest.raises(ModelError, match="the mark is"):
        quantize.verify(network, quantize.quantize(network, clipping), audio)


def test_the_verifier_can_be_resumed_from_its_file_and_exported_again(corpus, tmp_path):
    try:
        run("train", corpus, tmp_path / "a.pt", "--network=verifier", "--from-shipped", "--steps=1")
    except OSError:
        pytest.skip("needs Whisper's weights from Hugging Face")
    run("quantize", "verifier", corpus, tmp_path / "a.pt", tmp_path / "a.onnx")
    clips = [samples for _, samples in quantize.sample_audio(corpus, 12, 0)]
    made, shipped = (
        verifier.logits(clips[0])[:, FRAME_HEAD].argmax(1)
        for verifier in (Verifier(tmp_path / "a.onnx"), shared_verifier())
    )
    assert np.mean(made == shipped) > 0.85


def test_fitting_changes_thresholds_and_leaves_the_weights(corpus, tmp_path):
    model = shutil.copy(DEFAULT_MODEL, tmp_path)
    assert "With the verifier" in run("fit", corpus, model, "--phrases", 8)
    fitted, shipped = load_model(model), load_model()
    assert fitted.calibration.engine != shipped.calibration.engine
    assert replace(fitted, calibration=shipped.calibration).to_bytes() == shipped.to_bytes()


def test_speech_without_text_is_transcribed_and_aligned(corpus, tmp_path):
    pytest.importorskip("ctranslate2", reason="needs the `transcribe` extra")
    for number in range(4):
        shutil.copy(corpus.parent / f"{number}.wav", tmp_path)
    run("prepare", tmp_path / "corpus", "--speech", tmp_path)
    run("transcribe", tmp_path / "corpus")
    run("align", tmp_path / "corpus")
    made = Corpus(tmp_path / "corpus")
    assert set(made.transcripts) == {0, 1, 2, 3}
    assert [clip.id for clip in made.clips if clip.held_out] == [0]
    assert sum("beside" in [word[0] for word in a.words] for a in made.alignments.values()) >= 2


@pytest.fixture(scope="module")
def taught(corpus):
    folder = shutil.copytree(corpus, corpus.parent / "taught")
    run("align", folder, "--verifier", DEFAULT_VERIFIER, "--clips", 5)
    run("align", folder, "--verifier", DEFAULT_VERIFIER)
    return Corpus(folder)


def test_the_verifier_realigns_each_clip_once_though_it_was_stopped(corpus, taught):
    before, after = (
        len((folder / "alignments.jsonl").read_text().splitlines())
        for folder in (corpus, taught.folder)
    )
    assert after - before == len(taught.clips)


def test_the_verifier_aligns_about_as_pocketsphinx_does(corpus, taught):
    errors = [
        abs(own.ends[own.words[at][2] - 1] - other.ends[other.words[at][2] - 1])
        for other in Corpus(corpus).alignments.values()
        if (own := taught.alignments[other.clip]).said == other.said
        for at in range(len(own.words))
    ]
    assert len(errors) > 100
    assert 0 < np.mean(errors) < 4  # hundredths of a second


def test_labels_stay_in_step_through_cuts_changes_of_pace_and_rooms(taught):
    torch.manual_seed(0)
    samples, targets = next(examples(Supply(taught.folder), 24))
    heard = np.array([hear_all(shared_verifier(), each) for each in samples.short().numpy()])
    heard, classes = heard[..., FRAME_HEAD].argmax(-1), targets.classes.numpy()
    early, in_step, late = (
        (np.roll(heard, frames, 1) == classes)[classes > 0].mean() for frames in (-1, 0, 1)
    )
    assert in_step > max(early, late)


def test_a_student_learns_from_a_teacher_only_where_there_is_one(corpus, tmp_path):
    def loss_of_naming_the_aligned_phone(teacher):
        _, targets = next(batches(Tcn(), Supply(corpus), 1, teacher))
        sure = 30.0 * torch.nn.functional.one_hot(targets.classes, OUTPUTS)
        return phone_losses(sure, targets)["frame"]

    torch.save({"kind": "teacher", "average": Teacher().state_dict()}, tmp_path / "teacher.pt")
    assert loss_of_naming_the_aligned_phone(tmp_path / "teacher.pt") > 1
    assert loss_of_naming_the_aligned_phone(DEFAULT_VERIFIER) > 0.5
    assert loss_of_naming_the_aligned_phone(None) < 1e-3


def test_training_hears_what_the_front_ends_give(corpus):
    samples, _ = next(examples(Supply(corpus), 8))
    each = samples.short().numpy()
    engine = engine_features(samples).numpy() - np.array([features(one) for one in each])
    whisper = whisper_batch(samples).numpy() - np.array([whisper_features(one) for one in each])
    assert np.abs(engine).mean() < 0.5  # steps of 0.75 dB
    assert np.abs(whisper).mean() < 1e-3


def test_the_judge_can_be_trained_and_exported(corpus, tmp_path):
    try:
        run("train", corpus, tmp_path / "a.pt", "--network=judge", "--steps=50", "--batch=2")
    except OSError:
        pytest.skip("needs Whisper's weights from Hugging Face")
    run("quantize", "judge", corpus, tmp_path / "a.pt", tmp_path / "judge")
    loaded, judge = Corpus(corpus), Recogniser(tmp_path / "judge")
    alignment = next(iter(loaded.alignments.values()))
    samples = np.pad(cut_words(loaded, alignment, 3, 2).samples.astype(np.int16), 3200)
    texts = [tuple(judge.vocabulary.encode(text, "en")) for text in ("beside seven", "behind six")]
    said, other = (each[:, 0].sum() for each in judge.encode(samples, "en").score(texts))
    assert said > other + 3


@pytest.mark.parametrize("frames", [0, 1, 120, 121, 363])
def test_the_verifier_hears_a_recording_of_any_length(frames):
    samples = np.random.default_rng(0).normal(0, 900, frames * 320 + 7).astype(np.int16)
    assert len(hear_all(shared_verifier(), samples)) == frames


def test_alignment_picks_the_pronunciation_and_pause_that_were_said():
    found = align(logits(f"-:5 {say('R EH D')} -:9 {say('T AH M AA T OW')}"), "Read, tomato!")
    assert found.words == [("read", 1, 4), ("tomato", 5, 11)]
    assert found.ends == [10, 20, 30, 40, 58, 68, 78, 88, 98, 108, 118]
    assert not align(logits(say("S IH K S", 9)), "tomato").words


def test_drawing_speech_out_keeps_its_labels_in_step(corpus):
    loaded = Corpus(corpus)
    speech = cut_words(loaded, next(iter(loaded.alignments.values())), 1, 3)
    before = len(speech.samples)
    draw_out(speech, 0.5, np.random.default_rng(0))
    assert speech.ends[-1] == len(speech.samples) > 1.25 * before


def test_librispeech_and_common_voice_layouts_are_read(tmp_path):
    (chapter := tmp_path / "ls" / "19" / "227").mkdir(parents=True)
    (chapter / "19-227.trans.txt").write_text("19-227-0000 HELLO THERE\n")
    (tmp_path / "train.tsv").write_text('client_id\tpath\tsentence\nabc\ta.mp3\t"Hi," I said\n')
    (first,), (second,) = read_recordings(tmp_path / "ls"), read_recordings(tmp_path / "train.tsv")
    assert (first.audio, first.speaker, first.text) == (
        chapter / "19-227-0000.flac",
        "ls:19",
        "HELLO THERE",
    )
    assert (second.audio, second.text) == (tmp_path / "clips" / "a.mp3", '"Hi," I said')
    (tmp_path / "empty").mkdir()
    with pytest.raises(PwwError, match="no recordings"):
        read_recordings(tmp_path / "empty")
