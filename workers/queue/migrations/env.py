"""Runs migrations inside the transaction that `Database` has opened."""

from alembic import context

from workers.queue.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
