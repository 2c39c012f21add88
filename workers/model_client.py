"""Asks an OpenAI-compatible server, within the tokens of one repair and of the day."""

import json
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import httpx2
import openai
from pydantic import BaseModel, Field, JsonValue, NonNegativeInt, ValidationError

from workers.host import Cancelled
from workers.model_options import ModelOptions
from workers.model_usage import Meter
from workers.redaction import redact

MAX_REPLY_BYTES = 4 << 20
_CHARACTERS_PER_TOKEN = 3
_FEWEST_REPLY_TOKENS = 64
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|\bbge\b|minilm|whisper|transcribe|tts|audio|realtime|dall-e|image|sora"
    r"|moderation|davinci|babbage",
    re.IGNORECASE,
)
_Shape = TypeVar("_Shape", bound=BaseModel)
Json = dict[str, Any]


class CalledFunction(BaseModel):
    name: str
    arguments: JsonValue = None
    """JSON in a string, as a rule."""


class ToolCall(BaseModel, extra="allow"):
    """Providers add fields, such as a signature, that they want back."""

    id: str = ""
    type: str = "function"
    function: CalledFunction


class ModelReply(BaseModel):
    content: str | None = None
    tool_calls: list[ToolCall] | None = None


class _Choice(BaseModel):
    message: ModelReply
    finish_reason: str | None = None


class _Counts(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Counts | None = None


class _Listed(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Listed]


class NoReply(Exception):
    """Asking again would not help. The message says why."""


class _Transient(Exception):
    """Asking again may help, after `wait` seconds if that is known."""

    def __init__(self, why: str, wait: float | None = None) -> None:
        super().__init__(why)
        self.wait = wait


class _Unsupported(Exception):
    """The server refused a parameter, which has now been taken out."""


class ModelClient:
    def __init__(self, options: ModelOptions, meter: Meter, cancelled: threading.Event) -> None:
        self._options, self._meter, self._cancelled = options, meter, cancelled
        self._reply_tokens = options.reply_tokens
        self._refused: set[str] = set()
        self.is_cut_short = False
        meter.model = meter.model or options.name or None

    def ask(
        self, messages: Sequence[Json], seconds: float, tools: Sequence[Json] = ()
    ) -> ModelReply:
        """A whole reply. The caller redacts `messages`. Raises `NoReply`."""
        deadline, attempt = time.monotonic() + seconds, 0
        while True:
            try:
                return self._complete(messages, tools, deadline)
            except _Unsupported:
                continue
            except _Transient as error:
                pause = self._options.retry_wait * 2**attempt if error.wait is None else error.wait
                attempt += 1
                if attempt == self._options.attempts:
                    raise NoReply(f"{error} ({attempt} attempt(s))") from None
                if time.monotonic() + pause >= deadline:
                    raise NoReply(f"{error}, and no time is left to ask again") from None
                if self._cancelled.wait(pause):
                    raise Cancelled from None

    def _complete(
        self, messages: Sequence[Json], tools: Sequence[Json], deadline: float
    ) -> ModelReply:
        asked = _estimate(json.dumps(messages))
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        optional = {
            limit: self._room_for_reply(asked),
            "temperature": self._options.temperature,
            **({"tools": tools} if tools else {}),
        }
        sent: Json = {name: value for name, value in optional.items() if name not in self._refused}
        self._meter.model = self._meter.model or self._first_chat_model(deadline)
        question: Json = {"model": self._meter.model, "messages": messages, **sent}
        completion = self._call(
            lambda api: api.chat.completions.with_streaming_response.create(**question),
            _Completion,
            deadline,
            list(sent),
        )
        choice, counts = completion.choices[0], completion.usage or _Counts()
        self._meter.add(counts.total_tokens or asked + _estimate(choice.message.model_dump_json()))
        # Ollama drops what does not fit its context, and reports no error.
        self.is_cut_short = 1000 < (counts.prompt_tokens or 0) < asked / 2
        if choice.finish_reason == "length":
            self._reply_tokens *= 2
            raise _Transient("its reply was cut off", wait=0)
        if not (choice.message.tool_calls or (choice.message.content or "").strip()):
            raise _Transient("its reply was empty", wait=0)
        return choice.message

    def _room_for_reply(self, asked: int) -> int:
        options, room = self._options, self._reply_tokens
        for setting, cap, used in (
            ("tokens", options.tokens, self._meter.tokens),
            ("daily_tokens", options.daily_tokens, self._meter.add()[0]),
        ):
            room = min(room, cap - used - asked)
            if room < min(_FEWEST_REPLY_TOKENS, self._reply_tokens):
                raise NoReply(f"another question would pass the {cap} tokens allowed (`{setting}`)")
        return room

    def _first_chat_model(self, deadline: float) -> str:
        listed = self._call(
            lambda api: api.models.with_streaming_response.list(), _Listing, deadline
        )
        for model in listed.data:
            if not _NOT_FOR_CHAT.search(model.id):
                return model.id
        raise NoReply("the server lists no chat model: set `name`")

    def _call(
        self,
        request: Callable[[openai.OpenAI], AbstractContextManager[Any]],
        shape: type[_Shape],
        deadline: float,
        optional: Sequence[str] = (),
    ) -> _Shape:
        seconds = min(self._options.timeout, deadline - time.monotonic())
        if seconds <= 0:
            raise NoReply("its time is spent")
        try:
            return shape.model_validate_json(self._body(request, seconds))
        except ValidationError:
            raise _Transient("the server did not answer in the OpenAI format") from None
        except openai.APIStatusError as error:
            raise self._refusal(error.response, optional) from None
        except (openai.APITimeoutError, httpx2.TimeoutException, TimeoutError):
            raise _Transient(f"the server did not answer in {seconds:.3g} s") from None
        except (openai.APIConnectionError, httpx2.HTTPError):
            raise _Transient("the connection failed") from None
        except (ValueError, httpx2.InvalidURL, openai.OpenAIError):
            raise NoReply("its URL or API key cannot be sent: check both") from None

    def _body(
        self, request: Callable[[openai.OpenAI], AbstractContextManager[Any]], seconds: float
    ) -> bytes:
        """In a thread: the client's time-out is for each read, and it cannot be cancelled."""
        answer, limit = Future[bytes](), time.monotonic() + seconds

        def read() -> None:
            try:
                with self._open(seconds) as api, request(api) as response:
                    data = bytearray()
                    for chunk in response.iter_bytes():
                        data += chunk
                        if len(data) > MAX_REPLY_BYTES:
                            raise NoReply(f"its reply is larger than {MAX_REPLY_BYTES >> 20} MB")
                        if time.monotonic() > limit:
                            raise TimeoutError
                answer.set_result(bytes(data))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=read, daemon=True).start()
        while not wait([answer], 0.1).done and time.monotonic() < limit:
            if self._cancelled.is_set():
                raise Cancelled
        return answer.result(0)

    def _open(self, seconds: float) -> openai.OpenAI:
        return openai.OpenAI(
            base_url=self._options.url,
            # Left out, these three would be read from `OPENAI_*` and sent to another's server.
            api_key=self._options.key or "none",
            organization="",
            project="",
            timeout=seconds,
            max_retries=0,
            # Source code goes to the server that was named, and to no other.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def _refusal(self, response: httpx2.Response, optional: Sequence[str]) -> Exception:
        status, text = response.status_code, redact(response.text[:5000], [self._options.key])
        # Reasoning models refuse `max_tokens` and a temperature, and many servers refuse tools.
        named = [name for name in optional if name.removesuffix("s") in text]
        if named and status in (400, 422, 500, 501) and "context" not in text:
            self._refused.add(named[0])
            return _Unsupported()
        why = f"the server answered {status} {' '.join(text.split())[:200]}".strip()
        if status in (408, 429) or status >= 500:
            pause = response.headers.get("Retry-After", "")
            return _Transient(why, int(pause) if pause.isdecimal() else None)
        hints = {
            401: " (check the API key)",
            404: " (check `name`, and that the URL ends in `/v1`)",
        }
        return NoReply(why + hints.get(status, ""))


def _estimate(text: str) -> int:
    return len(text) // _CHARACTERS_PER_TOKEN + 1
