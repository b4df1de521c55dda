"""`pww phones`: what will be listened for."""

import click

from pww.text.languages import DEFAULT_LANGUAGE, LANGUAGES
from pww.text.phrase import Phrase


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--phones",
    multiple=True,
    metavar="PHONES",
    help="Check these, such as 'S AA K UH R AH', instead of the spelling. May repeat.",
)
@click.option(
    "--language",
    default=DEFAULT_LANGUAGE,
    metavar="CODE",
    help=f"The language of TEXT: {', '.join(LANGUAGES)}. English by default.",
)
def command(text: tuple[str, ...], phones: tuple[str, ...], language: str) -> None:
    """Show the pronunciations of TEXT that will be listened for.

    One to a line, the likeliest first, with a dot between words. Any line can be given to
    --phones, in any case, with or without CMUdict's stress digits. The phones are:

    \b
    AA father  AE cat   AH cup, sofa  AO law   AW now   AY my    EH bed   ER bird
    EY day     IH sit   IY see        OW go    OY boy   UH book  UW food
    CH chin    DH this  HH hat        JH jam   NG sing  SH ship  TH thin  ZH measure
    B D F G K L M N P R S T V W Y Z, as in English
    """
    phrase = Phrase(" ".join(text), phones or None, language=language)
    for pronunciation in phrase.pronunciations:
        click.echo(" ".join(pronunciation))
    if phrase.warning:
        click.echo(phrase.warning, err=True)
