"""What is known about reading one model: its heads, layout and page size, and where each came from."""

import hashlib
import shlex
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import BaseModel, Field, ValidationError

from memreattn.errors import ModelError
from memreattn.models.loading import load_config
from memreattn.settings import Head, Settings

_BUNDLED = Path(__file__).with_name("profiles")


class Profile(BaseModel, frozen=True, extra="forbid"):
    model: str
    heads: tuple[Head, ...] = Field(min_length=1)
    """Best first."""
    layout: Literal["paged", "whole"] = "paged"
    """A profile's "whole" holds only while the history fits the model's context."""
    page_tokens: int = 512
    shared_layers: int = 0
    """How many of the first layers read a query once, with no page, instead of once for each page."""
    int8: bool = False
    """Whether to read in int8 where the CPU can."""
    attention_weight: float = Field(1.0, ge=0, allow_inf_nan=False)
    """How far its attention is trusted beside the other cues, whose weights were fitted with the default reader."""
    relevant_attention: float | None = None
    """How much a query attends beyond the background, at the least, when the history holds something for it."""
    sources: dict[str, str] = Field(default_factory=dict)

    def save(self) -> Path:
        """Keep it in the user's data folder, where it is found before a bundled one."""
        path = _detected_path(self.model)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(self.model_dump_json(indent=2) + "\n", "utf-8")
        return path


def load_profile(settings: Settings) -> Profile:
    """The model's profile, with what the settings say in place of what it says."""
    config = load_config(settings.model)
    layers, width = config.num_hidden_layers, config.num_attention_heads
    every_head = tuple((layer, head) for layer in range(layers) for head in range(width))
    known = _known_profile(settings.model)
    heads = every_head if settings.heads == "all" else settings.heads or (known and known.heads)
    if not heads:
        raise ModelError(
            f"No profile says which attention heads of {settings.model!r} find evidence. "
            f"Run `memreattn heads {shlex.quote(settings.model)}` once to detect them, or set heads."
        )
    if absent := set(heads) - set(every_head):
        raise ModelError(f"{settings.model!r} has no head {min(absent)}: it has {layers} layers of {width}, from 0.")
    chosen = {"heads": heads, "layout": settings.layout, "page_tokens": settings.page_tokens}
    profile = known or Profile(model=settings.model, heads=heads)
    changes: dict[str, object] = {field: value for field, value in chosen.items() if value}
    if settings.heads or settings.prompt == "paper" or settings.layout == "whole":  # Not what was measured.
        changes |= {"attention_weight": 1.0, "relevant_attention": None, "shared_layers": 0, "int8": False}
    return profile.model_copy(update=changes)


def _known_profile(model: str) -> Profile | None:
    detected = _detected_path(model)
    if detected.exists():
        return _read(detected)
    return next((profile for profile in map(_read, _BUNDLED.glob("*.json")) if profile.model == model), None)


def _read(path: Path) -> Profile:
    try:
        return Profile.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise ModelError(f"The profile {path} cannot be read. Delete it, or run `memreattn heads` again.") from error


def _detected_path(model: str) -> Path:
    folder = Path(model).expanduser()
    name = str(folder.resolve()) if folder.is_dir() else model
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return user_data_path("memreattn", appauthor=False) / "profiles" / f"{Path(name).name}-{digest}.json"
