"""Groups of options that are declared once, and that any command can take as one parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Adapt a function for Typer. A parameter whose type is a dataclass stands for that class's fields, as options."""
    declared = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {each.name: each.annotation for each in declared if is_dataclass(each.annotation)}
    own = [parameter for parameter in declared if parameter.name not in groups]
    shared = [parameter for group in groups.values() for parameter in inspect.signature(group).parameters.values()]

    @functools.wraps(function, assigned=("__name__", "__doc__"))
    def run(**given: Any) -> None:
        grouped = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        function(**given, **grouped)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own + shared]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    return run
