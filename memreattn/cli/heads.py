"""The command that detects a model's retrieval heads."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from memreattn.cli.options import Json
from memreattn.cli.terminal import show, show_json, waiting
from memreattn.settings import Settings


def heads(
    model: Annotated[str, Argument(metavar="MODEL", help="An instruction-tuned model: a Hub name or a folder.")],
    *,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled questions. By default, a bundled model-written set.")
    ] = None,
    criterion: Annotated[
        Literal["recall", "qrhead"],
        Option(metavar="NAME", help="recall (each head's own) or qrhead (its attention on the evidence)."),
    ] = "recall",
    count: Annotated[int, Option(metavar="N", min=1, help="How many heads to keep.")] = 8,
    as_json: Json = False,
) -> None:
    """Find the attention heads of a model that point at evidence, and keep them as its profile."""
    settings = Settings(model=model)
    with waiting("Scoring heads"):
        from memreattn.heads import detect_heads, draw_heads, read_examples

        detection = detect_heads(settings, read_examples(data) if data else read_examples(), criterion, count)
    profile = detection.profile.save()
    picture = profile.with_suffix(".svg")
    picture.write_text(draw_heads(detection), "utf-8")
    if as_json:
        show_json({"heads": detection.profile.heads, "profile": str(profile), "picture": str(picture)})
    else:
        show(f"Heads, best first: {' '.join(f'{layer}-{head}' for layer, head in detection.profile.heads)}")
        show(f"Profile, used from now on: {profile}")
        show(f"Picture: {picture}")
