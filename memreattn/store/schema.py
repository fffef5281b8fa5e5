"""The tables as they are today. `migrations` builds them."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()

# SQLite numbers rows by itself only in a column declared INTEGER.
RowId = BigInteger().with_variant(Integer, "sqlite")

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("writes", BigInteger, nullable=False),
    Column("removals", BigInteger, nullable=False),
    Column("arrivals", BigInteger, nullable=False),
)

messages = Table(
    "messages",
    metadata,
    # Names one version of a message and is never reused, so derived data cannot attach to other text.
    Column("row", RowId, primary_key=True),
    Column("user", Text, nullable=False),
    Column("id", Text, nullable=False),
    # The history's order: microseconds since 1970, then arrival. An undated message borrows a neighbour's instant.
    Column("instant", BigInteger, nullable=False),
    Column("arrival", BigInteger, nullable=False),
    Column("time", Text),
    Column("session", Text),
    Column("source", Text),
    Column("role", Text, nullable=False),
    Column("name", Text),
    Column("title", Text),
    Column("metadata", Text),
    Column("content", Text, nullable=False),
    Index("messages_by_id", "user", "id", unique=True),
    Index("messages_in_order", "user", "instant", "arrival"),
    Index("messages_by_row", "user", "row"),
    sqlite_autoincrement=True,
)

derived = Table(
    "derived",
    metadata,
    Column("row", RowId, ForeignKey("messages.row", ondelete="CASCADE"), primary_key=True),
    # A digest of the models and settings that made the data.
    Column("recipe", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
