"""Earlier attempts, search words, drafts, why a group ended, and the dashboard's sessions."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

from workers.queue.search import names_of, words_in
from workers.queue.tables import Prose

revision = "0005"
down_revision = "0004"

_BATCH = 200


def upgrade() -> None:
    op.add_column("jobs", sa.Column("attempt", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("jobs", _is_draft_column())
    op.add_column("groups", _is_draft_column())
    op.add_column("groups", sa.Column("outcome", sa.Text()))
    op.create_index(op.f("ix_groups_pull_url"), "groups", ["pull_url"])
    op.create_table(
        "attempts",
        _job_id_column("attempts"),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("retried_at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        *(
            sa.Column(name, sa.Text())
            for name in ("outcome", "fixer", "product", "error", "worker")
        ),
        sa.Column("is_draft", sa.Boolean(), nullable=False),
        sa.Column("retries", sa.Integer(), nullable=False),
        sa.Column("kills", sa.Integer(), nullable=False),
        sa.Column("gpu_seconds", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double()),
        sa.Column("ended_at", sa.Double()),
        sa.Column("known", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON()),
        sa.PrimaryKeyConstraint("job_id", "attempt", name=op.f("pk_attempts")),
    )
    words = op.create_table(
        "job_words",
        _job_id_column("job_words"),
        sa.Column("words", Prose(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", name=op.f("pk_job_words")),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("ends_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sessions")),
    )
    seeds = op.create_table("cookie_seed", sa.Column("seed", sa.Text(), nullable=False))
    op.bulk_insert(seeds, [{"seed": secrets.token_hex()}])
    _fill_in(words)


def _is_draft_column() -> sa.Column[bool]:
    return sa.Column("is_draft", sa.Boolean(), nullable=False, server_default=sa.false())


def _job_id_column(table: str) -> sa.Column[int]:
    job = sa.ForeignKey("jobs.id", ondelete="CASCADE", name=op.f(f"fk_{table}_job_id"))
    return sa.Column("job_id", sa.Integer(), job, nullable=False, autoincrement=False)


def _fill_in(words: sa.Table) -> None:
    db, stored = op.get_bind(), sa.MetaData()
    jobs, groups, tickets = (
        sa.Table(name, stored, autoload_with=db) for name in ("jobs", "groups", "tickets")
    )
    branches = sa.select(tickets.c.job_id, groups.c.branch).where(groups.c.id == tickets.c.group_id)
    branch_of = {job_id: branch or "" for job_id, branch in db.execute(branches)}
    batch, last = sa.select(jobs).order_by(jobs.c.id).limit(_BATCH), 0
    while rows := db.execute(batch.where(jobs.c.id > last)).all():
        last = rows[-1].id
        names = {job.id: [*names_of(job._asdict()), branch_of.get(job.id, "")] for job in rows}
        found = [{"job_id": n, "words": " ".join(words_in(own))} for n, own in names.items()]
        db.execute(words.insert(), found)
        drafts = [job for job in rows if job.outcome == "fixed" and _has_doubts(job.result)]
        chosen = jobs.c.id.in_([n for job in drafts for n in (job.id, job.parent_id) if n])
        db.execute(jobs.update().where(chosen, jobs.c.outcome == "fixed").values(is_draft=True))
    owner = jobs.c.id == groups.c.job_id
    ending = sa.select(sa.func.coalesce(jobs.c.outcome, jobs.c.state)).where(
        owner, jobs.c.ended_at.is_not(None), jobs.c.outcome.is_distinct_from("fixed")
    )
    failed = groups.update().where(groups.c.state == "failed")
    db.execute(failed.values(outcome=ending.scalar_subquery()))
    db.execute(
        groups.update().where(sa.exists().where(owner, jobs.c.is_draft)).values(is_draft=True)
    )


def _has_doubts(result: Any) -> bool:
    return bool(result and result.get("doubts"))
