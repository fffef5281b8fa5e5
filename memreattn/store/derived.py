"""Keeping data derived from messages, for as long as they exist and it is in use."""

from collections import Counter
from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select

from memreattn.store.rows import batches
from memreattn.store.schema import derived, messages

RECIPES_KEPT = 3
"""For each message: enough to go back and forth between presets, while abandoned settings cannot pile up."""


def keep(connection: Connection, recipe: str, data_by_row: Mapping[int, bytes]) -> None:
    for batch in batches(data_by_row):
        if alive := list(connection.scalars(select(messages.c.row).where(messages.c.row.in_(batch)))):
            connection.execute(delete(derived).where(derived.c.recipe == recipe, derived.c.row.in_(alive)))
            connection.execute(insert(derived), [{"row": r, "recipe": recipe, "data": data_by_row[r]} for r in alive])
            _drop_oldest_recipes(connection, alive)


def _drop_oldest_recipes(connection: Connection, rows: list[int]) -> None:
    newest_first = select(derived.c.serial, derived.c.row).where(derived.c.row.in_(rows))
    seen: Counter[int] = Counter()
    surplus = []
    for serial, row in connection.execute(newest_first.order_by(derived.c.serial.desc())):
        seen[row] += 1
        if seen[row] > RECIPES_KEPT:
            surplus.append(serial)
    if surplus:
        connection.execute(delete(derived).where(derived.c.serial.in_(surplus)))
