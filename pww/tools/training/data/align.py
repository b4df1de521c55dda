"""Forced alignment of transcripts."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from pww.detect.verifier import Verifier
from pww.engine import FRAME, LOGIT_STEP
from pww.errors import PhraseError
from pww.outputs import FRAME_HEAD, SPIKE_HEAD, WORD_END, WORD_START
from pww.phones import BLANK, CLASS_OF, spoken
from pww.text.languages import ENGLISH, JAPANESE
from pww.text.normalise import words
from pww.text.pronunciation import pronounce, pronounce_word
from pww.tools.training.data.corpus import ALIGNMENT_STEP, Alignment, Clip, Corpus
from pww.tools.training.data.long_audio import hear_all
from pww.tools.training.networks.inference import frame_logits
from pww.tools.training.networks.tcn import Tcn

# In nats. Without these, unclear phones shrink to a frame and silence swallows quiet ones.
ONE_FRAME_COST, SILENCE_FRAME_COST, PAUSE_COST = 2.5, 0.7, 2.0
# A transcript that trails the best class by more than this a frame is probably not what was said.
WORST_FIT, WORST_FOREIGN_FIT = -1.3, -2.6
NEW_PHONE_COST = 3
NO_WORD = -1


@dataclass
class _Graph:
    """Two states for each segment: the first takes one frame and the second may repeat."""

    classes: list[int] = field(default_factory=list)
    word_numbers: list[int] = field(default_factory=list)
    arcs: list[list[tuple[int, float]]] = field(default_factory=list)

    def add(self, phone: int, word: int, after: list[tuple[int, float]]) -> list[tuple[int, float]]:
        first = len(self.classes)
        self.classes += [phone, phone]
        self.word_numbers += [word, word]
        self.arcs += [after, [(first, 0), (first + 1, 0)]]
        return [(first, -ONE_FRAME_COST), (first + 1, 0)]


def unaligned(corpus: Corpus, clips: Iterable[Clip], by_verifier: bool) -> list[Clip]:
    """The verifier's alignments replace any others, so for it only its own count as done."""
    done = {a.clip for a in corpus.alignments.values() if a.by_verifier or not by_verifier}
    return [clip for clip in clips if clip.id not in done]


def align_with_pocketsphinx(corpus: Corpus, clips: Iterable[Clip]) -> Iterator[Alignment]:
    """Slow, and it skips clips with unknown words, but enough to train a first network."""
    from pww.tools.sphinx_aligner import SphinxAligner

    aligner = SphinxAligner()
    for clip in clips:
        alignment = Alignment(clip.id, [], [], [])
        for word in aligner.align(corpus.samples(clip), corpus.text_of(clip)):
            first = len(alignment.classes)
            alignment.classes.extend(word.classes)
            alignment.ends.extend(word.ends)
            if word.text:
                alignment.words.append((word.text, first, len(alignment.classes)))
        if alignment.words:
            yield alignment


def align_with_network(corpus: Corpus, network: Tcn, clips: Iterable[Clip]) -> Iterator[Alignment]:
    return _align_all(corpus, clips, lambda clip: frame_logits(network, corpus.samples(clip)))


def align_with_verifier(
    corpus: Corpus, verifier: Verifier, clips: Iterable[Clip]
) -> Iterator[Alignment]:
    def hear(clip: Clip) -> NDArray[np.float32]:
        return hear_all(verifier, corpus.samples(clip)) * np.float32(LOGIT_STEP)

    return (replace(found, by_verifier=True) for found in _align_all(corpus, clips, hear))


def _align_all(
    corpus: Corpus, clips: Iterable[Clip], hear: Callable[[Clip], NDArray[np.float32]]
) -> Iterator[Alignment]:
    for clip in clips:
        with suppress(PhraseError):
            if clip.length >= FRAME:
                logits, text = hear(clip), corpus.text_of(clip)
                if text and clip.language != JAPANESE:
                    yield align(logits, text, clip.id, clip.language)
                    continue
                heard = recognise(logits, clip.id)
                if text and heard.words:  # Japanese has no spaces, so all of it is one word.
                    heard.words[:] = [(text, heard.words[0][1], heard.words[-1][2])]
                yield heard


def recognise(logits: NDArray[np.float32], clip: int = 0) -> Alignment:
    """For a clip with no text: the phones and word edges that were heard. Its words are ""."""
    fits = logits[:, FRAME_HEAD] - logits[:, FRAME_HEAD].max(1, keepdims=True)
    scores = fits.copy()
    for at in range(1, len(fits)):
        scores[at] += np.maximum(scores[at - 1], scores[at - 1].max() - NEW_PHONE_COST)
    classes, state = np.zeros(len(fits), int), scores[-1].argmax()
    for at in reversed(range(len(fits))):
        if scores[at, state] < scores[at].max() - NEW_PHONE_COST:
            state = scores[at].argmax()
        classes[at] = state
    ends = np.flatnonzero(np.diff(classes, append=-1)) + 1
    starts = np.r_[0, ends[:-1]]
    phones = classes[starts]
    is_edge = logits[starts, WORD_START] + logits[starts - 1, WORD_END] > 0
    cuts = np.flatnonzero(is_edge | (phones == BLANK) | (np.r_[BLANK, phones[:-1]] == BLANK))
    said = [("", a, b) for a, b in pairwise([*cuts.tolist(), len(phones)]) if phones[a] != BLANK]
    return Alignment(clip, phones.tolist(), (ends * (FRAME // ALIGNMENT_STEP)).tolist(), said)


def align(
    logits: NDArray[np.float32], text: str, clip: int = 0, language: str = ENGLISH
) -> Alignment:
    """A clip that does not fit its transcript gets an empty alignment, and so is not trained on."""
    said = words(text, language)
    graph = _Graph()
    exits = [(-1, 0.0)]  # state -1 is the start
    exits = exits + graph.add(BLANK, NO_WORD, exits)
    for number, word in enumerate(said):
        endings = []
        for pronunciation in (
            pronounce_word(word) if language == ENGLISH else pronounce(word, language)
        )[:4]:
            after = exits
            for phone in spoken(pronunciation):
                after = graph.add(CLASS_OF[phone], number, after)
            endings += after
        exits = endings + graph.add(BLANK, NO_WORD, [(s, cost - PAUSE_COST) for s, cost in endings])

    frame, spike = (
        logits[:, h] - logits[:, h].max(1, keepdims=True) for h in (FRAME_HEAD, SPIKE_HEAD)
    )
    fits = frame + 0.5 * np.maximum(spike, spike[:, :1])
    fits[:, BLANK] -= SILENCE_FRAME_COST
    states = _best_path(graph, fits[:, graph.classes], [state for state, _ in exits])
    classes = np.array(graph.classes)[states]
    alignment = Alignment(clip, [], [], [])
    worst = WORST_FIT if language == ENGLISH else WORST_FOREIGN_FIT
    if not classes.any() or frame[np.arange(len(states)), classes][classes > 0].mean() < worst:
        return alignment

    lasts = np.flatnonzero(np.diff(states // 2, append=-1))
    alignment.classes.extend(classes[lasts].tolist())
    alignment.ends.extend(((lasts + 1) * (FRAME // ALIGNMENT_STEP)).tolist())
    for number, run in groupby(range(len(lasts)), lambda at: graph.word_numbers[states[lasts[at]]]):
        if number != NO_WORD:
            segments = list(run)
            alignment.words.append((said[number], segments[0], segments[-1] + 1))
    return alignment


def _best_path(graph: _Graph, fits: NDArray[np.float32], finals: list[int]) -> NDArray[np.intp]:
    """Viterbi. All zeros, which is silence, if the clip is too short for its words."""
    sources, costs = np.array([arc for arcs in graph.arcs for arc in arcs]).T
    sources = sources.astype(np.intp)
    firsts = np.cumsum([0] + [len(arcs) for arcs in graph.arcs[:-1]])
    scores = np.full((len(fits) + 1, len(graph.classes) + 1), -np.inf)
    scores[0, -1] = 0
    for frame, fit in enumerate(fits):
        scores[frame + 1, :-1] = np.maximum.reduceat(scores[frame][sources] + costs, firsts) + fit
    states = np.zeros(len(fits), np.intp)
    state = max(finals, key=lambda final: scores[-1, final])
    if np.isfinite(scores[-1, state]):
        for frame in reversed(range(len(fits))):
            states[frame], before = state, scores[frame]
            state = max([(before[source] + cost, source) for source, cost in graph.arcs[state]])[1]
    return states
