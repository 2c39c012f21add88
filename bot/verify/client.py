"""Has a server work on a patch: posts it, follows the job, and cancels that if told to stop."""

import re
import sys
from typing import Any, TypeVar, get_args

import requests
from pydantic import BaseModel, ValidationError
from requests.adapters import HTTPAdapter

from bot.forge.api import SAFE_RETRY
from bot.verify.order import VerifyOrder
from fixers.errors import BadInput
from workers.host import Cancelled, Host, Stage
from workers.queue.job import LIVE, State

_Shape = TypeVar("_Shape", bound=BaseModel)
_POLL_SECONDS = 1
_TIMEOUT_SECONDS = 120
_STAGES: dict[str, Stage] = {stage: stage for stage in get_args(Stage)}


class Server:
    def __init__(self, url: str, token: str | None) -> None:
        if not re.fullmatch(r"https?://[^\s@?#]+", url):
            raise BadInput("--server takes a plain web address, such as https://bot.example.com.")
        if not (token and token.isascii()):
            raise BadInput("--server needs the server's API token: set REPAIR_BOT_API_TOKEN.")
        self._url, self._token = url.rstrip("/"), token.strip()
        self._session = requests.Session()
        self._session.mount(self._url, HTTPAdapter(max_retries=SAFE_RETRY))

    def ask(
        self, route: str, order: VerifyOrder, diff: bytes, host: Host, shape: type[_Shape]
    ) -> _Shape:
        query = order.model_dump(exclude_defaults=True)
        number = self._call("POST", route, params=query, data=diff)["id"]
        try:
            host.announce("prepare", f"Queued as {self._url}/jobs/{number}")
            job = self._follow(number, host)
        except (KeyboardInterrupt, Cancelled):
            self._call("POST", f"jobs/{number}/cancel")
            print(f"Job {number} is cancelled.", file=sys.stderr)
            raise
        if job["state"] != State.DONE:
            raise BadInput(f"job {number} gave no verdict. {job['error']}")
        try:
            return shape.model_validate(job["result"])
        except ValidationError:
            raise BadInput(
                f"job {number}'s result cannot be read: install the server's version of repair-bot."
            ) from None

    def _follow(self, number: int, host: Host) -> Any:
        seen = 0
        while True:
            job = self._call("GET", f"jobs/{number}")
            if job["state"] not in LIVE:
                return job
            for event in self._call("GET", f"jobs/{number}/events", params={"after": seen}):
                host.announce(_STAGES.get(event["stage"], "prepare"), event["text"])
                seen = event["id"]
            if host.cancelled.wait(_POLL_SECONDS):
                raise Cancelled

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As `auth`, since an entry in `.netrc` would replace a plain header."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _call(self, verb: str, path: str, **request: Any) -> Any:
        url = f"{self._url}/api/{path}"
        try:
            reply = self._session.request(
                verb,
                url,
                auth=self._sign,
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
                **request,
            )
        except requests.RequestException as error:
            raise BadInput(
                f"{url} did not answer ({type(error).__name__}): check --server."
            ) from None
        try:
            answer = reply.json()
            if reply.status_code < 300:
                return answer
            raise BadInput(f"the server answered {reply.status_code}. {answer['detail']}")
        except (requests.JSONDecodeError, KeyError, TypeError):
            raise BadInput(
                f"{url} answered {reply.status_code}, and not as repair-bot does: check --server."
            ) from None
