"""An explanation for a terminal. Without its colours, it still names the words that got most attention."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rich.color import Color, blend_rgb
from rich.color_triplet import ColorTriplet
from rich.console import Console
from rich.style import Style
from rich.text import Text

from memreattn.escaping import plain
from memreattn.explain.wording import byline, movement, stretch_scale, summary, word_scale

if TYPE_CHECKING:
    from memreattn.explain.explanation import ExplainedHit, Explanation

_INDENT = " " * 3
_BARS = "▁▂▃▄▅▆▇█"
_PALE, _STRONG = ColorTriplet(255, 247, 214), ColorTriplet(255, 150, 30)
_FAINTEST_SHADE = 0.2
_WORDS_NAMED = 5


def as_text(explanation: "Explanation", screen: Console | None = None) -> Text:
    """Stored text is wrapped to the `screen`, if there is one."""
    lines = [_line(explanation.query, "bold"), _line(summary(explanation), "dim")]
    if explanation.timeline:
        lines += [Text(), *_timeline(explanation)]
    shade = word_scale(explanation)
    for explained in explanation.hits:
        who, *details = byline(explained.hit)
        asides = (_line(f" · {detail}", "dim") for detail in details)
        title = Text.assemble((f"{explained.rank}. ", "bold"), _line(who, "cyan"), *asides)
        lines += [Text(), title, *_quoted(explained, shade, screen), *_reasons(explained)]
    return Text("\n").join(lines)


def _timeline(explanation: "Explanation") -> Iterator[Text]:
    """The best rank in each stretch, over a bar of its attention. One that was not read has a dot."""
    timeline, height = explanation.timeline, stretch_scale(explanation)
    opening = _line(f"{timeline[0].label} ", "dim")
    marks = "".join(" " if not one.ranks else str(one.ranks[0]) if one.ranks[0] < 10 else "+" for one in timeline)
    bars = "".join(_BARS[round(height(one.attention) * 7)] if one.chunks_read else "·" for one in timeline)
    yield Text((" " * opening.cell_len + marks).rstrip(), "bold")
    yield Text.assemble(opening, (bars, "yellow"), _line(f" {timeline[-1].label}", "dim"))


def _quoted(explained: "ExplainedHit", shade: Callable[[float], float], screen: Console | None) -> Iterator[Text]:
    """Behind a bar, so that none of its lines can pass for ours."""
    quoted = Text.assemble(*((plain(word.text), _highlight(shade(word.attention))) for word in explained.words))
    for line in quoted.wrap(screen, max(screen.width - len(_INDENT) - 2, 20)) if screen else quoted.split():
        line.rstrip()
        yield Text.assemble(_INDENT, ("│ ", "dim"), line)


def _highlight(strength: float) -> Style:
    if strength < _FAINTEST_SHADE:
        return Style.null()
    return Style(color="black", bgcolor=Color.from_triplet(blend_rgb(_PALE, _STRONG, strength)))


def _reasons(explained: "ExplainedHit") -> Iterator[Text]:
    attended = [word for word in explained.words if word.attention > 0 and any(map(str.isalnum, word.text))]
    strongest = [word.text for word in sorted(attended, key=lambda word: -word.attention)[:_WORDS_NAMED]]
    attention = (", ".join(strongest) or "none above the background") if explained.was_read else "not read"
    parts = ", ".join(f"{name} {part:+.2f}" for name, part in explained.parts.items())
    yield _line(f"{_INDENT}attention: {attention}", "dim")
    yield _line(f"{_INDENT}score {explained.hit.score:.2f}: {parts}".removesuffix(": "), "dim")
    yield _line(_INDENT + movement(explained), "dim")


def _line(text: str, style: str) -> Text:
    return Text(plain(text).replace("\n", " "), style=style)
