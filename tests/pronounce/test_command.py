import subprocess
import sys

import pytest

from pww.text.phrase import Phrase


def phones(*arguments):
    command = [sys.executable, "-m", "pww", "phones", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_its_lines_can_be_given_back_as_phones():
    shown = phones("Hey,", "Sakura!").stdout.splitlines()
    assert Phrase("anything", tuple(shown)).pronunciations == Phrase("hey sakura").pronunciations


def test_given_phones_override_the_spelling():
    assert phones("さくら", "--phones", "s aa1 k uw0 r aa0").stdout == "S AA K UW R AA\n"


@pytest.mark.parametrize(("text", "cause"), [("юля", "ю л я"), ("oh", "fewer than two phones")])
def test_bad_text_gets_one_line(text, cause):
    result = phones(text)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert cause in line
