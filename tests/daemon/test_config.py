import re
import resource

import click
import pytest

from pww.cli._common import Commands
from pww.resources import bundled
from pwwd.config import (
    LISTENING_OPTIONS,
    Flags,
    ListSettings,
    PhraseSettings,
    SentenceSettings,
    Settings,
    settings_options,
)
from pwwd.config.edit import set_key_of_phrases
from pwwd.errors import ConfigError
from tests.daemon.running import pwwd, refusal


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.yaml"


def load(path, text, **flags):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Flags(config=path, **flags).load()


def test_the_shipped_config_shows_the_real_defaults(path):
    text = bundled("config.yaml").read_text()
    shipped = load(path, text)
    assert shipped == Settings(phrases=(PhraseSettings("sakura", shipped.phrases[0].command),))
    every_key = re.sub(r"(?m)^( *)# (?=\s*(- )?[a-z_]+:( |$))", r"\1", text)
    lamp = 'lamp "$PWWD_SLOT_LIGHT" "$PWWD_SENTENCE"'
    assert load(path, every_key) == Settings(
        phrases=(
            PhraseSettings(
                "sakura",
                shipped.phrases[0].command,
                phones="S AA K UH R AH",
                aliases=("ok_nabu",),
                sentences=(SentenceSettings("turn (on|off) [the] {light}", lamp),),
            ),
        ),
        device="USB",
        channel=0,
        language="en",
        lists=(
            ListSettings("light", ("desk light", "bed light")),
            ListSettings("count", range(1, 101)),
        ),
    )


def test_text_stays_text(path):
    settings = load(path, "phrases:\n- yes\n- 007\n- null\n- {phrase: 1.50, command: [true, 010]}")
    assert [item.phrase for item in settings.phrases] == ["yes", "007", "null", "1.50"]
    assert settings.phrases[3].command == ("true", "010")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_and_crlf_change_nothing(path, encoding):
    text = "phrases:\n  - phrase: café\n    command: |\n      a\n      b\n"
    assert load(path, text.replace("\n", "\r\n").encode(encoding)) == load(path, text)


def test_anchors_can_share_settings(path):
    text = "phrases:\n- &a {phrase: one, command: x, sensitivity: 0.2}\n- {<<: *a, phrase: two}"
    assert load(path, text).phrases[1] == PhraseSettings("two", "x", 0.2)


def test_a_phrase_has_its_own_language_or_the_file_s_unless_a_flag_says(path):
    def languages(**flags):
        text = "language: es\nphrases: [hola casa, {phrase: hallo haus, language: de-AT}]"
        return [item.language for item in load(path, text, **flags).to_phrases()]

    assert languages() == ["es", "de"]
    assert languages(language="fr") == ["fr", "fr"]
    assert languages(phrases=(PhraseSettings("ey ordenador"),)) == ["es"]


def test_sentences_and_lists_keep_their_lines(path):
    settings = load(
        path,
        """phrases:
  - phrase: hey orbit
    sentences:
      - command: lamp "$PWWD_SLOT_LIGHT"
        say: turn (on|off) [the] {light}
      - set a timer for {count} minutes
lists:
  light: [desk light, 007, no]
  count: {from: 1, to: 100}
""",
    )
    assert [(item.say, item.command, item.line) for item in settings.phrases[0].sentences] == [
        ("turn (on|off) [the] {light}", 'lamp "$PWWD_SLOT_LIGHT"', 5),
        ("set a timer for {count} minutes", None, 6),
    ]
    assert [(item.name, item.values, item.line) for item in settings.lists] == [
        ("light", ("desk light", "007", "no"), 8),
        ("count", range(1, 101), 9),
    ]
    assert settings.path == path


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("phrases:\n- phrase: a b\n  sensitivty: 1", "line 3.*'sensitivty'.*mean 'sensitivity'"),
        ("phrases:\n- phrase: a b\n  run: x", "line 3.*'run'.*mean 'command'"),
        ("phrases: [a b]\ncommand: x", "line 2.*belongs under"),
        ("phrases:\n- phrase: a b\n  sensitivity: high", "line 3.*'sensitivity'.*0 to 1"),
        ("phrases:\n- phrase: a b\n  sensitivity: nan", "line 3.*'sensitivity'.*0 to 1"),
        ("phrases:\n- phrase: a b\n  phones: S QQ", "line 3.*unknown phone 'QQ'"),
        ("phrases:\n- phrase: a b\n  command: [[a]]", "line 3.*'command' must be text"),
        ('phrases:\n- phrase: a b\n  command: "a\\0"', "line 3.*no character"),
        ("phrases:\n- phrase: a b\n  command: !x y", "line 3.*tags"),
        ("phrases:\n- command: x", "line 2.*'phrase' is missing"),
        ("phrases:\n- Hey you\n- hey  you", "line 3.*duplicate phrase"),
        ("verify: no\n\nverify: yes", "line 3.*duplicate key 'verify'.*line 1"),
        ("verify: maybe", "line 1.*'verify'.*true or false"),
        ("channel: 1.5", "line 1.*'channel'.*whole"),
        ("clips: true", "line 1.*'clips' must hold keys"),
        ("phrases: sakura", "line 1.*must be a list"),
        ("phrases:\n\t- a", "line 2.*not valid YAML"),
        ("phrases:\xa0\n- phrase: a b", "line 2.*no-break spaces"),
        ("phrases:\n- phrase: a b\n  sentences:\n  - command: x", "line 4.*'say' is missing"),
        ("phrases:\n- phrase: a b\n  sentences:\n  - say: {x}", "line 4.*quote text"),
        ("phrases:\n- phrase: a b\n  sentences:\n  - {say: a, line: 1}", "line 4.*unknown key"),
        ("phrases:\n- phrase: a b\n  lists: {}", "line 3.*top level"),
        ("phrases: [a b]\nlanguage: klingon", "line 2.*klingon"),
        ("lists:\n  a: []", "line 2.*'a' must be a list"),
        ("lists:\n  a: {from: 2, to: 1}", "line 2.*no smaller"),
        ("lists:\n  a-b: [x]", "line 2.*a list's name"),
        ("lists:\n  a: [x]\n  A: [y]", "line 3.*duplicate list"),
        ("%YAML 1.3\n---\nphrases: [a b]", "line 1.*unknown version"),
        ("# nothing", "has no phrases"),
        (b"phrases: [caf\xe9]", "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(path, text, message):
    with pytest.raises(ConfigError, match=message) as caught:
        load(path, text)
    assert "\n" not in str(caught.value)


PAST_A_LIMIT = {
    "size": ("#" * 300_000, "over 256 KB"),
    "brackets": ("phrases: " + "[" * 100_000, "nested more than 16"),
    "dashes": ("- " * 100_000, "nested more than 16"),
    "phrases": (f"phrases: {[f'hey {number}' for number in range(501)]}", "500 at most"),
    "values": ("phrases: [" + "a," * 100_000, "20000 values"),
    "endless alias": ("phrases: &a [*a]", "20000 values"),
    "doubling aliases": (
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "20000 values",
    ),
    "aliases of a long text": (
        f"phrases: [{{phrase: hi you, command: [&a {'x' * 100_000}{', *a' * 15_000}]}}]",
        "1000000 characters",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_it_is_refused_with_little_memory_and_time(env, path, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 100 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    text, message = PAST_A_LIMIT[name]
    path.write_text(text)
    assert message in refusal(pwwd(env, "--config", path, preexec_fn=cap))


def test_a_config_that_anybody_can_change_is_refused(path):
    load(path, "phrases: [sakura]")
    for public in (path, path.parent):
        public.chmod(0o777)
        with pytest.raises(ConfigError, match=f"chmod o-w {public}`"):
            Flags(config=path).load()
        public.chmod(0o755)


def test_flags_override_the_file(path):
    text = "device: a\nverify: true\nphrases: [{phrase: sakura, command: x, sensitivity: 0.1}]"
    assert load(path, text, device="b", verify=False, sensitivity=0.0) == Settings(
        (PhraseSettings("sakura", "x", 0.0),), device="b", verify=False
    )
    assert load(path, text, phrases=(PhraseSettings("sakura"),)).phrases[0].command is None


def test_run_replaces_the_commands_of_sentences_too(path):
    text = "phrases: [{phrase: hi you, command: x, sentences: [{say: a, command: y}, b]}]"
    (phrase,) = load(path, text, command="z").phrases
    assert [phrase.command, *(each.command for each in phrase.sentences)] == [None, "z", "z"]


def parse(line):
    @click.group(cls=Commands, package="pwwd.cli", sections={}, invoke_without_command=True)
    @settings_options(*LISTENING_OPTIONS, "command")
    def group(flags):
        return flags

    sub = click.command("sub")(settings_options("phrase", "language")(lambda flags: flags))
    group.get_command = lambda *_: sub
    return group.main(line.split(), standalone_mode=False)


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("--phrase a --phrase b --run X", "XX"),
        ("--run X --phrase a --phrase b", "XX"),
        ("--phrase a --run X --phrase b --run Y", "XY"),
        ("--run X --phrase a --run Y --phrase b", "XY"),
        ("--phrase a --phrase b --run X --run Y", "XY"),
        ("--device --run --phrase=a --run X --phrase --phrase --run Y", "XY"),
        ("--phrase a --phrase b --run X --phrase c --run=Y --phrase d", "XXY-"),
    ],
)
def test_each_phrase_gets_the_command_meant_for_it(at_home, line, commands):
    assert "".join(item.command or "-" for item in parse(line).load().phrases) == commands


def test_phones_go_to_the_phrase_before_them(at_home):
    phrases = parse("--phrase a --phrase b --phones X,Y --phones Z,W --phrase c").load().phrases
    assert [item.phones for item in phrases] == [None, ("X,Y", "Z,W"), None]


@pytest.mark.parametrize("line", ["--phrase a --run X --run Y", "--phones X --phrase a --phrase b"])
def test_flags_that_fit_no_phrase_are_refused(line):
    with pytest.raises(click.UsageError, match="which phrase"):
        parse(line)


def test_flags_may_come_on_either_side_of_a_subcommand():
    assert parse("--config f --phrase a sub") == parse("sub --config f --phrase a") != Flags()
    flags = parse("--phrase a --language es sub --phrase b --phrase c --language de")
    assert [item.language for item in flags.phrases] == ["es", "de", "de"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'phrases:\n  - phrase: "hi you"\n    sensitivity: 0.3\n'),
        ("# c", '# c\nphrases:\n  - phrase: "hi you"\n    sensitivity: 0.3\n'),
        ("phrases: # c\n", 'phrases: # c\n  - phrase: "hi you"\n    sensitivity: 0.3\n'),
        ("phrases: []\n", 'phrases:\n  - phrase: "hi you"\n    sensitivity: 0.3\n'),
        ("phrases:\n- Hi You # c\n# d", "phrases:\n- phrase: Hi You # c\n  sensitivity: 0.3\n# d"),
        ("phrases: [a, hi you] # c", "phrases: [a, {phrase: hi you, sensitivity: 0.3}] # c"),
        (
            "phrases: [\n a, # c\n hi you\n]\n",
            "phrases: [\n a, # c\n {phrase: hi you, sensitivity: 0.3}\n]\n",
        ),
        (
            "phrases:\n-\n  phrase: hi you\n-\n  a",
            "phrases:\n-\n  phrase: hi you\n  sensitivity: 0.3\n-\n  a",
        ),
        ("phrases:\r- hi you\r", "phrases:\r- phrase: hi you\r  sensitivity: 0.3\r"),
        ("phrases: [a]", 'phrases: [a, {phrase: "hi you", sensitivity: 0.3}]'),
        ("phrases:\n- {phrase: hi you}", "phrases:\n- {phrase: hi you, sensitivity: 0.3}"),
        (
            "phrases:\n- phrase: hi you\n  sensitivity: 1  # c\n",
            "phrases:\n- phrase: hi you\n  sensitivity: 0.3  # c\n",
        ),
        (
            "phrases:\n- phrase: hi you\n  command: |\n    x\n\n# c\nclips:\n",
            "phrases:\n- phrase: hi you\n  command: |\n    x\n  sensitivity: 0.3\n\n# c\nclips:\n",
        ),
        (
            "\ufeffphrases:\r\n- a\r\n",
            '\ufeffphrases:\r\n- a\r\n- phrase: "hi you"\r\n  sensitivity: 0.3\r\n',
        ),
    ],
)
def test_an_edit_changes_nothing_else(path, before, after):
    path.write_bytes(before.encode())
    set_key_of_phrases(path, "sensitivity", {"hi you": 0.3})
    assert path.read_bytes().decode() == after


ODD_LAYOUT = """\
--- # mine
device:    'USB'
clips:
      save:   True
phrases:
   # The hall.
   -   phrase: 007
       aliases: [ a,
                  b ]   # two
       command: >
          echo one

          # not a comment
   -   phrase:   hi you
       command: a long line
          that goes on
{}
       # refractory: 2

   -   null
serve: {{ uri: "tcp://127.0.0.1:1" }}
"""


def test_an_edit_keeps_a_layout_that_no_program_would_write(path):
    path.write_text(ODD_LAYOUT.format("").replace("on\n\n", "on\n"))
    set_key_of_phrases(path, "sensitivity", {"hi you": 0.3})
    assert path.read_text() == ODD_LAYOUT.format("       sensitivity: 0.3")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_edit_of_the_shipped_config_adds_one_line(path, encoding):
    text = bundled("config.yaml").read_text()
    path.write_text(text, encoding, newline="\r\n")
    set_key_of_phrases(path, "sensitivity", {"sakura": 0.3})
    text = text.replace('$PWWD_PHRASE"\n', '$PWWD_PHRASE"\n    sensitivity: 0.3\n')
    assert path.read_bytes() == text.replace("\n", "\r\n").encode(encoding)


@pytest.mark.parametrize(
    "text",
    ["", "phrases: [a, b, c]", "phrases:\n- a\n- b # x\n- phrase: c\n  sensitivity: 1\nverify: no"],
)
def test_several_phrases_are_edited_at_once(path, text):
    path.write_text(text)
    wanted = {"c": 0.1, "d": 0.2, "a": 0.3, "b": 0.4, "e": 0.6}
    set_key_of_phrases(path, "sensitivity", wanted)
    assert {item.phrase: item.sensitivity for item in Flags(path).load().phrases} == wanted


@pytest.mark.parametrize("phrase", ["hi you", "sakura"])
def test_a_file_may_end_in_a_block_with_no_line_break(path, phrase):
    text = "phrases:\n  - phrase: hi you\n    command: |\n      echo hi"
    path.write_text(text)
    set_key_of_phrases(path, "sensitivity", {phrase: 0.3})
    assert path.read_text().startswith(text + "\n")
    assert Flags(path).load().find(phrase).sensitivity == 0.3


def test_an_edit_keeps_a_list_s_comments_the_link_and_the_permissions(path, tmp_path):
    real = tmp_path / "dotfiles.yaml"
    real.write_text("phrases:\n- phrase: hi\n  phones: # a\n  - HH AY # b\n  - HH IY # c\n")
    real.chmod(0o640)
    path.symlink_to(real)
    set_key_of_phrases(path, "phones", {"hi": ("AY AY", "IY IY")})
    assert Flags(config=path).load().phrases[0].phones == ("AY AY", "IY IY")
    assert re.findall("# .", real.read_text()) == ["# a", "# b", "# c"]
    assert path.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


def test_an_edit_that_would_reach_another_phrase_is_refused(path):
    text = "phrases:\n- &a {phrase: one, sensitivity: 0.2}\n- {<<: *a, phrase: two}"
    path.write_text(text)
    with pytest.raises(ConfigError, match="yourself"):
        set_key_of_phrases(path, "sensitivity", {"one": 0.3})
    assert path.read_text() == text


def test_init_never_overwrites(env, tmp_path):
    assert pwwd(env, "init").returncode == 0
    path = tmp_path / ".config" / "pwwd" / "config.yaml"
    assert path.read_text() == bundled("config.yaml").read_text()
    path.write_text("mine")
    assert "exists" in refusal(pwwd(env, "init"))
    assert path.read_text() == "mine"
