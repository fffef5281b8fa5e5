"""Named, ordered steps from an empty database to today's schema. A released step never changes."""

from collections.abc import Callable

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, func, insert, inspect, select

from memreattn.errors import StoreError
from memreattn.store import schema

applied = Table(
    "memreattn_migrations",
    MetaData(),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
)


def create_first_tables(connection: Connection) -> None:
    # When `schema` first changes, this step takes its own copy of the version 1 tables.
    applied.create(connection)
    schema.metadata.create_all(connection)
    connection.execute(insert(schema.scrubbing).values(deletions=0, vacuumed=0, scrubbed=0))


MIGRATIONS: list[Callable[[Connection], None]] = [create_first_tables]


def stored_version(connection: Connection, label: str) -> int:
    """0 for an empty database. Refuses, without writing, one that this release must not touch."""
    tables = inspect(connection).get_table_names()
    if not tables:
        return 0
    if applied.name not in tables:
        raise StoreError(f"{label} is another program's database, not a memreattn store. Choose another.")
    version: int = connection.execute(select(func.max(applied.c.version))).scalar_one()
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{label} has format version {version}, and this memreattn reads up to {len(MIGRATIONS)}. "
            "Upgrade memreattn. The store was not changed."
        )
    return version


def migrate(connection: Connection, label: str) -> None:
    """Apply the missing steps, inside the caller's write transaction."""
    done = stored_version(connection, label)
    for version, step in enumerate(MIGRATIONS[done:], start=done + 1):
        step(connection)
        connection.execute(insert(applied).values(version=version, name=step.__name__))
