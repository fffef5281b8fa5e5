"""Options that several commands share. One that is left out falls to its `MEMREATTN_*` variable, then the preset."""

import json
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Option

from memreattn.arguments import SearchOptions
from memreattn.errors import InputError
from memreattn.settings import PRESETS

Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on stdout.")]
FromFiles = Annotated[
    list[str] | None,
    Option("--from", metavar="FILE", help="Work on this file or folder, with no store; - is stdin. Repeatable."),
]
WHERE_HELP = "Only messages with this metadata. VALUE is read as JSON if it is JSON, else as text. Repeatable."


def _option(panel: str, flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help, rich_help_panel=panel)


@dataclass(frozen=True)
class SettingsGroup:
    """Options whose names are those of `Settings`."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class StoreOptions(SettingsGroup):
    store: Annotated[
        str | None, _option("Store", "--store", "PATH", "A file or a database URL. By default, in your data folder.")
    ] = None
    user: Annotated[str | None, _option("Store", "--user", "NAME", "Whose memory. Users never see each other.")] = None


@dataclass(frozen=True)
class ReaderOptions(SettingsGroup):
    preset: Annotated[str | None, _option("Reader", "--preset", "NAME", f"One of {', '.join(PRESETS)}.")] = None
    model: Annotated[
        str | None, _option("Reader", "--model", "NAME", "The model whose attention is read: a Hub name or a folder.")
    ] = None


@dataclass(frozen=True)
class AnswererOptions(SettingsGroup):
    answerer: Annotated[str | None, _option("Answerer", "--answerer", "NAME", "The model that writes answers.")] = None
    answerer_url: Annotated[
        str | None,
        _option(
            "Answerer",
            "--answerer-url",
            "URL",
            "An OpenAI-style server that serves it. Put any key in MEMREATTN_ANSWERER_API_KEY.",
        ),
    ] = None


@dataclass(frozen=True)
class Filters:
    since: Annotated[
        str | None, _option("Filters", "--since", "TIME", "From this time on: 2024-05-08 or 2024-05-08T14:30.")
    ] = None
    until: Annotated[str | None, _option("Filters", "--until", "TIME", "Up to this time, or through this day.")] = None
    sessions: Annotated[list[str] | None, _option("Filters", "--session", "NAME", "Only this session. Repeatable.")] = (
        None
    )
    roles: Annotated[
        list[str] | None, _option("Filters", "--role", "ROLE", "Only this role, such as user or document. Repeatable.")
    ] = None
    where: Annotated[list[str] | None, _option("Filters", "--where", "KEY=VALUE", WHERE_HELP)] = None

    def search_options(self) -> SearchOptions:
        return SearchOptions(
            since=self.since,
            until=self.until,
            sessions=self.sessions or None,
            roles=self.roles or None,
            where=metadata_values(self.where),
        )


def metadata_values(pairs: list[str] | None) -> dict[str, Any]:
    """`["topic=pets", "turn=3"]` as `{"topic": "pets", "turn": 3}`."""
    values: dict[str, Any] = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise InputError(f"--where takes KEY=VALUE, such as topic=pets, not {pair!r}.")
        if key in values:
            raise InputError(f"--where names {key!r} twice, but a message has one value for it. Give one.")
        try:
            values[key] = json.loads(text)
        except ValueError:
            values[key] = text
    return values
