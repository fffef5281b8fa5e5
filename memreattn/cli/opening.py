"""The `Memory` that a command's options describe."""

from typing import Any

from memreattn.cli.options import SettingsGroup
from memreattn.errors import StoreError
from memreattn.memory import Memory
from memreattn.settings import Settings
from memreattn.store import file_of


def open_memory(*groups: SettingsGroup, create: bool = False) -> Memory:
    """Only a command that adds may create a store: to the others, a mistyped path would look like an empty one."""
    given: dict[str, Any] = {name: value for group in groups for name, value in group.given().items()}
    location = Settings(**given).store
    if not create and location and (path := file_of(location)) and not path.exists():
        raise StoreError(f"There is no store at {path}. Check the path, or start a store there with `memreattn add`.")
    return Memory(**given)


def why_nothing(memory: Memory) -> str:
    """The reason for an empty result."""
    if memory.messages(last=1):
        return "Nothing that is stored matches the options given."
    return f"Nothing is stored for the user {memory.user!r}. Add something with `memreattn add FILE`."
