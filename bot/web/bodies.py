"""Bounds the size of a request, whether or not it states one."""

from fastapi import HTTPException, Request
from starlette.types import Message


def limited(request: Request, limit: int) -> Request:
    """The same request, which raises 413 as soon as more than `limit` bytes of it are read."""
    too_large = HTTPException(413, f"The request is over {limit // 2**20} MB.")
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated) > limit:
        raise too_large
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise too_large
        return message

    return Request(request.scope, receive)
