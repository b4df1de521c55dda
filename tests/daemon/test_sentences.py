"""A recorded phrase, and then sentences in three synthetic voices."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from pww import Detector, PhraseError, SentenceDetector
from pww.audio import SAMPLE_RATE, read_audio
from pww.cli import pww
from pwwd.config.file import parse_settings
from pwwd.pipeline.events import Recording, Understood, Wake
from pwwd.pipeline.pipeline import Pipeline
from tests.daemon.running import PHRASE, ROOT, lines, pwwd, refusal, write_config
from tests.sound_server import wait_for

CONFIG = """\
phrases:
  - phrase: smart mirror
    command: echo wake >> ~/out
    sentences:
      - say: (lock|unlock) the {thing}
        command: echo "$PWWD_SENTENCE|$PWWD_SLOT_THING" >> ~/out
      - wait {count} minutes
lists:
  thing: ["$(door)", window]
  count: {from: 1, to: 100}
"""
TEMPLATES = ["(lock|unlock) the door", "(start|stop) the music", "wait {count} minutes"]
LISTS = {"count": range(1, 101)}


def hush(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.int16)


def joined(*parts):
    clean = np.concatenate([hush(0.5), *parts])
    return (clean + np.random.default_rng(0).normal(0, 20, len(clean))).astype(np.int16)


def levelled(audio):
    return (audio * (8000 / np.abs(audio).max())).astype(np.int16)


@pytest.fixture(scope="module")
def phrase(clips):
    """Cut at its very end, so that a sentence can follow with no pause."""
    audio = read_audio(sorted((clips / "smart-mirror").iterdir())[0])
    detector = Detector(PHRASE, verify=False, sensitivity=1)
    found = (detector.process(audio) + detector.flush())[0]
    first, last = (
        round(at * SAMPLE_RATE) for at in (found.time - found.duration - 0.1, found.time)
    )
    return levelled(audio[max(first, 0) : last])


@pytest.fixture(scope="module")
def say(clips):
    def say(text, voice=0):
        audio = read_audio(clips / "near" / f"{text.replace(' ', '-')}.opus")
        loud = np.flatnonzero(np.abs(audio) > np.abs(audio).max() / 30)
        take = np.split(loud, np.flatnonzero(np.diff(loud) > 0.4 * SAMPLE_RATE) + 1)[voice]
        return levelled(audio[max(take[0] - 400, 0) : take[-1] + 400])

    return say


def understood(audio, templates=TEMPLATES, lists=LISTS, chunk=None, **options):
    detector = SentenceDetector(PHRASE, templates, lists, **options)
    chunks = np.split(audio, range(chunk, len(audio), chunk)) if chunk else [audio]
    return [found for each in chunks for found in detector.process(each)] + detector.flush()


def sentences(*args, **options):
    return [found.sentence for found in understood(*args, **options)]


def test_near_pairs_are_told_apart_with_no_pause_or_after_a_wait(phrase, say):
    said = ["lock the door", "unlock the door", "start the music", "stop the music"]
    said += ["wait fifty minutes", "wait thirty minutes"]
    parts = [
        (phrase, hush([0, 3][at % 2]), say(text, at % 3), hush(1.5)) for at, text in enumerate(said)
    ]
    found = understood(joined(*(part for each in parts for part in each)))
    assert [each.sentence for each in found] == [*said[:4], "wait 50 minutes", "wait 30 minutes"]
    assert (found[-1].slots, found[-1].template) == ({"count": "30"}, TEMPLATES[2])


def test_a_whole_sentence_is_answered_soon_in_a_quiet_room(phrase, say):
    audio = joined(phrase, hush(0.2), say("lock the door"), hush(0.38))
    (found,) = SentenceDetector(PHRASE, TEMPLATES, LISTS).process(audio)
    assert found.sentence == "lock the door"


def test_the_nearest_sentence_is_never_picked(phrase, say):
    templates = ["lock the door", "start the music", "wait {count} minutes", "mute the sound now"]
    others = [
        say("unlock the door"),
        say("stop the music"),
        say("wait fifty minutes"),  # not in the range
        say("mute the sound"),  # broken off
        say("hey microsoft"),
        hush(2.5),
    ]
    audio = joined(*(part for other in others for part in (phrase, hush(0.2), other, hush(3.5))))
    found = understood(audio, templates, {"count": range(1, 41)})
    assert [(each.sentence, each.slots) for each in found] == [(None, {})] * len(others)


def test_an_invented_name_is_heard_whatever_its_spelling(phrase, say):
    audio = joined(phrase, hush(0.2), say("hey mycroft"))
    names = {"name": ["Brindlewick", "Mykroft", "Zorblax"]}
    assert sentences(audio, ["hey {name}"], names, verify=False) == ["hey Mykroft"]


def test_the_phrase_starts_over_whatever_the_chunks(phrase, say):
    audio = joined(phrase, say("unlock the door")[:8000], hush(0.2), phrase, say("stop the music"))
    whole = understood(audio)
    assert [each.sentence for each in whole] == ["stop the music"]
    assert understood(audio, chunk=777) == whole
    for size in (len(audio), 777):
        config = f"phrases: [{{phrase: {PHRASE}, sentences: [stop the music]}}]"
        pipeline = Pipeline(parse_settings(config, None), sentences=True)
        blocks = np.split(audio, range(size, len(audio), size))
        events = [event for block in blocks for event in pipeline.process(block)]
        results = [e.result for e in events + pipeline.finish() if isinstance(e, Understood)]
        assert [(r.detection, r.sentence) for r in results] == [
            (whole[0].detection, "stop the music")
        ]


def test_the_phrase_may_be_part_of_a_sentence(phrase, say):
    audio = joined(phrase, hush(0.2), say("lock the door"), hush(0.1), phrase)
    assert sentences(audio, [f"lock the door {PHRASE}"]) == [f"lock the door {PHRASE}"]


def test_a_sentence_may_pause_but_not_span_lost_audio(phrase, say):
    first, second = joined(phrase, say("lock the door"), hush(1.3)), say("stop the music")
    config = f"phrases: [{{phrase: {PHRASE}, sentences: [lock the door stop the music]}}]"
    for lost, expected in ((False, "lock the door stop the music"), (True, None)):
        pipeline = Pipeline(parse_settings(config, None), sentences=True)
        events = pipeline.process(first) + (pipeline.interrupt() if lost else [])
        events += pipeline.process(second) + pipeline.finish()
        assert [e.result.sentence for e in events if isinstance(e, Understood)] == [expected]


def test_record_works_beside_sentences(phrase, say):
    settings = parse_settings(
        CONFIG.replace("    sentences", "    record: true\n    sentences"), None
    )
    events = Pipeline(settings, sentences=True).process(
        joined(phrase, say("lock the door"), hush(2))
    )
    (sentence,), (request,) = (
        [e for e in events if isinstance(e, k)] for k in (Understood, Recording)
    )
    assert sum(isinstance(event, Wake) for event in events) == 1
    assert len(sentence.recording.pcm) > say("lock the door").nbytes
    assert sentence.recording.pcm[SAMPLE_RATE:] in request.pcm


def test_nothing_is_loaded_until_the_phrase_is_heard():
    program = """
import sys, numpy, pww, pwwd.daemon.replay
assert "hassil" not in sys.modules
detector = pww.SentenceDetector("hey orbit", ["wait {n}"], {"n": range(10**6)}, verify=False)
detector.process(numpy.zeros(16000, "int16"))
assert "onnxruntime" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_file_gives_one_line_for_each_and_runs_only_the_command_given(env, phrase, say):
    home = write_config(env, CONFIG).parents[2]
    audio = joined(phrase, say("wait thirty minutes"), hush(2), phrase, say("stop the music"))
    soundfile.write(home / "said.wav", audio, SAMPLE_RATE)
    command = 'echo "$PWWD_SENTENCE|$PWWD_SLOT_COUNT" >> ~/out'
    result = pwwd(env, "--input", home / "said.wav", "--json", "--run", command)
    first, second = map(json.loads, result.stdout.splitlines())
    assert list(first) == ["phrase", "time", "score", "duration", "level_db", "sentence", "slots"]
    assert (first["sentence"], first["slots"]) == ("wait 30 minutes", {"count": "30"})
    assert (second["phrase"], second["sentence"], second["slots"]) == (PHRASE, None, {})
    assert lines(home / "out") == ["wait 30 minutes|30"]


def test_live_both_commands_run_and_the_journal_keeps_only_the_template(room, start, phrase, say):
    home = write_config(room.env, CONFIG).parents[2]
    soundfile.write(home / "said.wav", joined(phrase, say("unlock the door"), hush(1)), SAMPLE_RATE)
    daemon = start(room.env, "--json").logs("listening")
    monitor = start(room.env, "monitor")
    wait_for(lambda: "level" in monitor.output, "the monitor")
    room.play(home / "said.wav")
    wait_for(lambda: len(lines(home / "out")) == 2, "both commands")
    assert lines(home / "out") == ["wake", "unlock the $(door)|$(door)"]
    wait_for(lambda: 'understood "unlock the $(door)"' in monitor.output, "the monitor's line")
    daemon.stop()
    assert [line["slots"] for line in daemon.detections] == [{"thing": "$(door)"}]
    kept = b"".join(path.read_bytes() for path in home.glob(".local/state/pwwd/*.*"))
    assert b"(lock|unlock) the {thing}" in kept
    assert b"$(door)" not in kept + daemon.log.encode()


def test_a_failed_command_is_named_and_not_hidden_by_the_other(room, start, phrase, say):
    config = CONFIG.replace("echo wake", "sleep 3; echo").replace('echo "$PWWD_S', 'exit 3; "')
    home = write_config(room.env, config).parents[2]
    soundfile.write(home / "said.wav", joined(phrase, say("unlock the door"), hush(1)), SAMPLE_RATE)
    daemon = start(room.env).logs("listening")
    room.play(home / "said.wav")
    daemon.logs("'(lock|unlock) the {thing}' ended, exit status 3")
    daemon.logs("'smart mirror' ended, exit status 0").stop()
    assert "exit status 3" in pwwd(room.env, "history").stdout


@pytest.mark.parametrize(
    "wrong", [{"sentences": None}, {"lists": ["a"]}, {"wait_seconds": None}, {"wait_seconds": 0}]
)
def test_the_library_names_a_wrong_argument(wrong):
    with pytest.raises(PhraseError, match=next(iter(wrong))):
        SentenceDetector(PHRASE, **{"sentences": ["hello"]} | wrong)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("{count} min", "{number} min", "line 7: unknown list {number}"),
        ("(lock|unlock)", "(lock|unlock", "line 5: the bracket ("),
        ("to: 100", "to: 5000000", "line 10: the list 'count'"),
    ],
)
def test_check_names_a_mistake_with_its_line(env, old, new, complaint):
    write_config(env, CONFIG.replace(old, new))
    assert complaint in refusal(pwwd(env, "check"))


def test_check_names_sentences_that_sound_alike(env):
    write_config(env, CONFIG.replace("lists:", "      - weight ten minutes\nlists:"))
    expected = '"wait 10 minutes" (line 7) and "weight ten minutes" (line 8) sound alike'
    assert expected in pwwd(env, "check", PHRASE).stdout


def test_the_benchmark_counts_an_order_with_a_wrong_slot(clips, say, tmp_path):
    for folder in ("rhino", "label", "speech/clean"):
        (tmp_path / "data" / folder).mkdir(parents=True)
    (tmp_path / "data/rhino/coffee_maker.yaml").write_text(
        "context: {expressions: {orderDrink: ['$verb:verb [the, a] music']},"
        " slots: {verb: [start, stop]}}"
    )
    labels = {f"{name}.wav": {"slots": {"verb": " stop"}} for name in ("start", "stop")}
    (tmp_path / "data/label/label.json").write_text(json.dumps(labels))
    for name in ("start", "stop"):
        path = tmp_path / f"data/speech/clean/{name}.wav"
        soundfile.write(path, say(f"{name} the music"), SAMPLE_RATE)
    soundfile.write(tmp_path / "hum.wav", np.sin(np.arange(16_000) * np.pi / 160), SAMPLE_RATE)
    sources = {"orders": tmp_path, "phrases": clips / "smart-mirror"}
    sources |= {"background": path, "noise": tmp_path / "hum.wav"}
    result = CliRunner().invoke(pww, ["bench", *(f"--{k}={v}" for k, v in sources.items())])
    assert "| pww | 1 | 1 | 0 | 0 | 0 | 1 | 0 |" in result.stdout
    assert "home templates: 1 of 1" in result.stdout  # "Stop the music" is one of them.


def test_the_manuals_config_is_sound(env):
    manual = (ROOT / "docs" / "sentences.md").read_text()
    write_config(env, manual.split("```yaml")[1].split("```")[0])
    assert "Sentences: all are distinct" in pwwd(env, "check").stdout
