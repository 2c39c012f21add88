"""Asks an OpenAI-compatible server, within one repair's budget of rounds, tokens and time."""

import time
from collections.abc import Sequence
from typing import TypeVar

import requests
import urllib3
from pydantic import BaseModel, Field, JsonValue, NonNegativeInt, ValidationError

from fixers.lab import Message
from workers.model_options import ModelOptions
from workers.redaction import redact

MAX_REPLY_BYTES = 4 << 20
_CHARACTERS_PER_TOKEN = 3
_FEWEST_REPLY_TOKENS = 64
_Reply = TypeVar("_Reply", bound=BaseModel)


class _Text(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Text
    finish_reason: str | None = None


class _Usage(BaseModel):
    total_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Listed(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Listed] = Field(min_length=1)


class _Refused(Exception):
    """Asking again would not help."""


class _Transient(Exception):
    """Asking again may help, after `wait` seconds if that is known."""

    def __init__(self, why: str, wait: float | None = None) -> None:
        super().__init__(why)
        self.wait = wait


class ModelClient:
    """Serves one repair. Secrets are redacted from its requests and its notes."""

    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._key = options.api_key.get_secret_value().strip() if options.api_key else ""
        self._name = options.name
        self._reply_tokens = options.reply_tokens
        self._rounds = 0
        self._tokens = 0
        self._gave_up: str | None = None

    @property
    def notes(self) -> list[str]:
        """Sentences for the report: what was used, and why no more was asked."""
        used = f"Model `{self._name}`: {self._rounds} round(s), {self._tokens} tokens."
        notes = [used] if self._tokens else []
        if self._gave_up:
            notes.append(f"The model was asked no further: {self._gave_up}.")
        return [redact(note, [self._key]) for note in notes]

    def ask(self, messages: Sequence[Message], seconds_left: float) -> str | None:
        """A whole reply, or None from the first question that gets none."""
        if not self._options.url or self._gave_up:
            return None
        clean = [m.model_copy(update={"content": redact(m.content, [self._key])}) for m in messages]
        try:
            if self._rounds == self._options.rounds:
                raise _Refused(f"its {self._rounds} round(s) are spent")
            self._rounds += 1
            return self._with_retries(clean, time.monotonic() + seconds_left)
        except _Refused as error:
            self._gave_up = str(error)
            return None

    def _with_retries(self, messages: list[Message], deadline: float) -> str:
        attempt = 0
        while True:
            try:
                return self._complete(messages, deadline)
            except _Transient as error:
                wait = self._options.retry_wait * 2**attempt if error.wait is None else error.wait
                attempt += 1
                if attempt == self._options.attempts:
                    raise _Refused(f"{error} ({attempt} attempt(s))") from None
                if time.monotonic() + wait >= deadline:
                    raise _Refused(f"{error}, and no time is left to ask again") from None
                time.sleep(wait)

    def _complete(self, messages: list[Message], deadline: float) -> str:
        asked = sum(_estimate(message.content) for message in messages)
        room = self._options.tokens - self._tokens - asked
        if room < min(_FEWEST_REPLY_TOKENS, self._reply_tokens):
            raise _Refused(f"another question would pass the {self._options.tokens} tokens allowed")
        self._name = self._name or self._call("models", None, _Listing, deadline).data[0].id
        question: JsonValue = {
            "model": self._name,
            "messages": [message.model_dump() for message in messages],
            "max_tokens": min(room, self._reply_tokens),
            "temperature": self._options.temperature,
        }
        completion = self._call("chat/completions", question, _Completion, deadline)
        choice = completion.choices[0]
        text = choice.message.content or ""
        counted = completion.usage.total_tokens if completion.usage else None
        self._tokens += counted or asked + _estimate(text)
        if choice.finish_reason == "length":
            self._reply_tokens *= 2
            raise _Transient("its reply was cut off", wait=0)
        if not text.strip():
            raise _Transient("its reply was empty", wait=0)
        return text

    def _call(self, route: str, body: JsonValue, shape: type[_Reply], deadline: float) -> _Reply:
        seconds = min(self._options.timeout, deadline - time.monotonic())
        if seconds <= 0:
            raise _Refused("the repair's time is spent")
        limit = time.monotonic() + seconds
        try:
            with requests.request(
                "GET" if body is None else "POST",
                f"{str(self._options.url).rstrip('/')}/{route}",
                json=body,
                auth=self._authorise,
                timeout=seconds,
                stream=True,
                # Source code goes to the server that was named, and to no other.
                allow_redirects=False,
            ) as response:
                data = _read(response, limit)
        except (requests.Timeout, urllib3.exceptions.TimeoutError, TimeoutError):
            raise _Transient(f"the server did not answer in {seconds:.3g} s") from None
        except ValueError:
            raise _Refused("its URL or API key cannot be sent: check both") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise _Transient(f"the connection failed with {type(error).__name__}") from None
        self._check(response, data)
        try:
            return shape.model_validate_json(data)
        except ValidationError:
            raise _Transient(f"`/{route}` did not answer in the OpenAI format") from None

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Given even with no key, since `requests` would otherwise send what `.netrc` holds."""
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _check(self, response: requests.Response, data: bytes) -> None:
        status = response.status_code
        if status == 200:
            return
        words = " ".join(redact(data.decode(errors="replace"), [self._key]).split())[:200]
        why = f"the server answered {status} {words}".strip()
        if status in (408, 429) or status >= 500:
            raise _Transient(why, _retry_after(response))
        hints = {401: " (check the API key)", 404: " (does the URL end in `/v1`?)"}
        raise _Refused(why + hints.get(status, ""))


def _estimate(text: str) -> int:
    return len(text) // _CHARACTERS_PER_TOKEN + 1


def _read(response: requests.Response, limit: float) -> bytes:
    """The body. The time-out of `requests` is for each read, so a slow stream never hits it."""
    data = bytearray()
    while chunk := response.raw.read1(1 << 16, decode_content=True):
        data += chunk
        if len(data) > MAX_REPLY_BYTES:
            raise _Refused(f"its reply is larger than {MAX_REPLY_BYTES >> 20} MB")
        if time.monotonic() > limit:
            raise TimeoutError
    return bytes(data)


def _retry_after(response: requests.Response) -> float | None:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    except urllib3.exceptions.InvalidHeader:
        return None
