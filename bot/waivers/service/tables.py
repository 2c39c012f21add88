"""The tables of waivers and their counts. A `branch` of null is the default one."""

from sqlalchemy import JSON, Boolean, Column, Double, Integer, Table, Text

from workers.queue.tables import Prose, metadata

waivers = Table(
    "waivers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository", Text, nullable=False, index=True),
    Column("key", Text, nullable=False, index=True),
    Column("test", Prose, nullable=False),
    Column("platform", Prose),
    Column("bug", Prose),
    Column("bug_closed", Boolean, nullable=False),
    Column("written_at", Double),
    Column("tried_at", Double),
    Column("ruling", JSON(none_as_null=True)),
    Column("branch", Text),
)

waiver_counts = Table(
    "waiver_counts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("repository", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("total", Integer, nullable=False),
    Column("branch", Text),
)
