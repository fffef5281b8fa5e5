"""The tables as they are today. `migrations` builds them."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()

# SQLite numbers rows by itself only in a column declared INTEGER.
RowId = BigInteger().with_variant(Integer, "sqlite")

users = Table(
    "users",
    metadata,
    # Of the name. The counters outlive a forgotten user, whose name may be an email address.
    Column("digest", Text, primary_key=True),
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
    Column("pinned", Boolean),  # True or null.
    Column("content", Text, nullable=False),
    Index("messages_by_id", "user", "id", unique=True),
    Index("messages_in_order", "user", "instant", "arrival"),
    Index("messages_by_row", "user", "row"),
    sqlite_autoincrement=True,
)

derived = Table(
    "derived",
    metadata,
    Column("serial", RowId, primary_key=True),
    Column("row", RowId, ForeignKey("messages.row", ondelete="CASCADE"), nullable=False),
    # A digest of the models and settings that made the data.
    Column("recipe", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("derived_by_row", "row", "recipe", unique=True),
)

# One row: how many transactions have deleted messages, and up to which of them each step of scrubbing has got.
scrubbing = Table(
    "scrubbing",
    metadata,
    Column("deletions", BigInteger, nullable=False),
    Column("vacuumed", BigInteger, nullable=False),
    Column("scrubbed", BigInteger, nullable=False),
)
