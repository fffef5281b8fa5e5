"""A picture of layers by heads."""

from html import escape

from memreattn.heads.detection import Detection

_CELL, _LEFT, _TOP = 20, 56, 84


def draw_heads(detection: Detection) -> str:
    """An SVG heat map, with the chosen heads numbered by rank."""
    scores, profile = detection.scores, detection.profile
    layers, heads = scores.shape
    lowest, highest = float(scores.min()), float(scores.max())
    parts = [
        _text(8, 18, profile.model, anchor="start", size=13),
        _text(8, 34, profile.sources["heads"], anchor="start"),
        _text(
            8, 48, f"From {lowest:.3f} (white) to {highest:.3f} (blue). Numbers rank the chosen heads.", anchor="start"
        ),
        _text(_LEFT + heads * _CELL / 2, _TOP - 18, "head"),
        _text(18, _TOP + layers * _CELL / 2, "layer"),
        *(_text(_LEFT + (head + 0.5) * _CELL, _TOP - 5, head) for head in range(heads)),
        *(_text(_LEFT - 12, _TOP + (layer + 0.7) * _CELL, layer) for layer in range(layers)),
    ]
    for layer, row in enumerate(scores.tolist()):
        for head, score in enumerate(row):
            parts.append(
                f'<rect x="{_LEFT + head * _CELL}" y="{_TOP + layer * _CELL}" width="{_CELL - 1}" height="{_CELL - 1}" '
                f'fill="#08519c" fill-opacity="{(score - lowest) / (highest - lowest or 1):.2f}">'
                f"<title>{layer}-{head}: {score:.3f}</title></rect>"
            )
    for rank, (layer, head) in enumerate(profile.heads, start=1):
        parts.append(_text(_LEFT + (head + 0.5) * _CELL, _TOP + (layer + 0.7) * _CELL, rank, colour="white"))
    size = f'width="{max(460, _LEFT + (heads + 1) * _CELL)}" height="{_TOP + (layers + 1) * _CELL}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif"><rect {size} fill="white"/>'
    return "\n".join([opening, *parts, "</svg>\n"])


def _text(x: float, y: float, text: object, *, anchor: str = "middle", size: int = 10, colour: str = "black") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}" fill="{colour}">{escape(str(text))}</text>'
