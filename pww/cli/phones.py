"""`pww phones`: what will be listened for."""

import click

from pww.text.phrase import Phrase


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--phones",
    multiple=True,
    metavar="PHONES",
    help="Check these, such as 'S AA K UH R AH', instead of the spelling. May repeat.",
)
def command(text: tuple[str, ...], phones: tuple[str, ...]) -> None:
    """Show the pronunciations of TEXT that will be listened for.

    One to a line, the likeliest first, with a dot between words. Any line can be given to
    --phones.
    """
    for pronunciation in Phrase(" ".join(text), phones or None).pronunciations:
        click.echo(" ".join(pronunciation))
