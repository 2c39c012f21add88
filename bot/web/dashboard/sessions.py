"""Who is signed in. The store decides, so that signing out ends every copy of a cookie."""

import secrets
from hashlib import sha256

from sqlalchemy import delete, insert, select

from bot.service.tables import cookie_seed, sessions
from workers.queue.store import Store

SECONDS = 14 * 24 * 3600


def seed(store: Store) -> str:
    with store.reading() as reader:
        return str(reader.db.execute(select(cookie_seed.c.seed)).scalar_one())


def begin(store: Store, replaced: str | None) -> str:
    """Gives the new session's token."""
    end(store, replaced)
    token = secrets.token_hex()
    with store.transaction() as tx:
        tx.db.execute(insert(sessions).values(digest=_digest(token), ends_at=tx.now + SECONDS))
    return token


def is_open(store: Store, token: str) -> bool:
    with store.reading() as reader:
        own = select(sessions.c.ends_at).where(sessions.c.digest == _digest(token))
        return bool((reader.db.scalar(own) or 0) > reader.now)


def end(store: Store, token: str | None) -> None:
    with store.transaction() as tx:
        over = (sessions.c.digest == _digest(token or "")) | (sessions.c.ends_at < tx.now)
        tx.db.execute(delete(sessions).where(over))


def _digest(token: str) -> str:
    return sha256(token.encode()).hexdigest()
