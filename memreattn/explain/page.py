"""An explanation as HTML. The template escapes every value, and the page's policy allows no script and no request."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from memreattn.errors import InputError
from memreattn.escaping import plain
from memreattn.explain import wording

if TYPE_CHECKING:
    from memreattn.explain.explanation import Explanation

_OPENING = '<!doctype html>\n<meta name="generator" content="memreattn explain">\n'


def whole(explanation: "Explanation") -> str:
    return _OPENING + _render("page.html", explanation)


def fragment(explanation: "Explanation") -> str:
    """For a notebook: its styles reach nothing outside it."""
    return _render("explanation.html", explanation)


def save(explanation: "Explanation", path: Path) -> None:
    try:
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as existing:
                if existing.read(len(_OPENING)) not in ("", _OPENING):
                    raise InputError(f"{path} exists and is not an explanation. Give another name, or delete it.")
        path.touch(mode=0o600)  # It quotes the store, which only its owner can read.
        path.write_text(whole(explanation), "utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Give a file in a folder that you can write."
        ) from None


def _render(template: str, explanation: "Explanation") -> str:
    parts = [abs(part) for explained in explanation.hits for part in explained.parts.values()]
    return (
        _templates()
        .get_template(template)
        .render(explanation=explanation, wording=wording, largest_part=max(parts, default=1.0))
    )


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("memreattn.explain"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = plain
    return environment
