"""`POST /webhook`: check the signature, store the event, answer. The work is the forge worker's."""

import hashlib
import hmac
import json
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from prometheus_client import Counter

from bot.forge.events import ForgeEvent, read_event
from bot.settings.service import ServiceSettings
from bot.web.batch import BatchWriter
from bot.web.bodies import limited
from workers.queue.store import Store

MAX_BYTES = 25 * 2**20
"""GitHub sends no more."""


def webhook_router(store: Store, settings: ServiceSettings, counter: Counter) -> APIRouter:
    router, writer = APIRouter(), BatchWriter(store)

    def answer(status: int, result: str) -> JSONResponse:
        counter.labels(result).inc()
        return JSONResponse({"result": result}, status)

    @router.post("/webhook")
    async def webhook(request: Request) -> JSONResponse:
        signature, secret = request.headers.get("x-hub-signature-256"), settings.webhook_secret
        body = await limited(request, MAX_BYTES).body() if signature and secret else b""
        if not (signature and secret and _is_signed(body, signature, secret.get_secret_value())):
            counter.labels("refused").inc()
            raise HTTPException(401, "Sign it with the secret in REPAIR_BOT_WEBHOOK_SECRET.")
        event = _event(request.headers.get("x-github-event", ""), body, settings)
        if event is None or (event.run and not settings.intake.watches(event.run)):
            return answer(200, "ignored")
        delivery = request.headers.get("x-github-delivery") or hashlib.sha256(body).hexdigest()
        if await writer.store(event.identity or f"delivery:{delivery[:100]}", event):
            return answer(202, "stored")
        return answer(200, "repeated")

    return router


def _is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def _event(name: str, body: bytes, settings: ServiceSettings) -> ForgeEvent | None:
    try:
        # A webhook's content type is a form unless its owner picks JSON.
        is_form = body.startswith(b"payload=")
        payload = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
        repository = (payload.get("repository") or {}).get("full_name") or ""
        return read_event(name, payload) if settings.forge.served(repository) else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise HTTPException(400, "The body is not the JSON of a webhook of that event.") from None
