"""Stores the events that arrive together in one transaction, so that a burst costs one commit."""

import asyncio

from bot.forge.events import ForgeEvent
from bot.service import inbox
from workers.queue.store import Store


class BatchWriter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[str, ForgeEvent, asyncio.Future[bool]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def store(self, key: str, event: ForgeEvent) -> bool:
        """Returns once the event is committed; False if it was there already."""
        stored: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((key, event, stored))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        return await asyncio.shield(stored)

    async def _write_all(self) -> None:
        while batch := self._waiting:
            self._waiting = []
            try:
                new = await asyncio.to_thread(self._write, {key: event for key, event, _ in batch})
            except Exception as error:
                for _, _, stored in batch:
                    stored.set_exception(error)
                continue
            for key, _, stored in batch:
                stored.set_result(key in new)
                new.discard(key)

    def _write(self, events: dict[str, ForgeEvent]) -> set[str]:
        with self._store.transaction() as tx:
            return inbox.record(tx, events)
