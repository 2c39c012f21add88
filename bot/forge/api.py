"""Signed-in requests through PyGithub, with paging, rate limits, safe retries and the dry run."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import requests
import structlog
from github import Auth, Github, GithubException
from github.Requester import Requester
from urllib3.util import Retry

from bot.forge.errors import Refused, Unavailable
from bot.forge.options import ForgeOptions

log = structlog.get_logger()

LONGEST_PAUSE = 5
"""A rate limit of more seconds than this hands the job back, to free the worker."""
CREATIONS_AN_HOUR = 500
# PyGithub's own policy repeats a POST after a 5xx, which opens things twice.
SAFE_RETRY = Retry(
    total=3,
    backoff_factor=0.25,
    allowed_methods={"GET", "PATCH", "PUT", "DELETE"},
    status_forcelist={500, 502, 503, 504},
    raise_on_status=False,
    respect_retry_after_header=False,
)
_WAYS_OUT = {
    401: "check the token, or the App's id and key",
    403: "give the bot that right",
    404: "check the name, and that the bot may see it",
}


class Api:
    """One sign-in. `sign_in` is called again whenever the forge rejects it."""

    limits_writes = True
    """Whether the forge wants a pause between writes, and caps new content for each hour."""

    def __init__(self, options: ForgeOptions, sign_in: Callable[[], Auth.Auth | None]) -> None:
        self.options = options
        self._sign_in = sign_in
        self._requester = self._connect()
        # PyGithub's connection keeps one request's state.
        self._lock = threading.RLock()
        self._blocked_until = 0.0
        self._creations: deque[float] = deque(maxlen=CREATIONS_AN_HOUR)

    def get(self, path: str, **query: str | int) -> Any:
        return self._request("GET", path, query)[1]

    def pages(self, path: str, key: str = "", /, **query: str | int) -> Iterator[Any]:
        """Every item of a list, read as it is needed. Some replies hold the list under a `key`."""
        headers, reply = self._request("GET", path, {**query, "per_page": 100})
        yield from reply[key] if key else reply
        while following := _next_page(headers):
            # Only the query is taken: behind a proxy, the link's host may not be the API's.
            headers, reply = self._request("GET", f"{path}?{urlsplit(following).query}")
            yield from reply[key] if key else reply

    def download(self, path: str, limit: int, signed_in: bool = True) -> bytes:
        """A file of at most `limit` bytes, at a path of the API or a URL on the forge's own host.

        requests drops the token at a redirect to another host.
        """
        url = self.options.url.rstrip("/") + path if path.startswith("/") else path
        token = self.token() if signed_in else None
        headers = {"Authorization": f"token {token}"} if token else {}
        with (
            self._translated(f"GET {path}"),
            requests.get(url, headers=headers, timeout=self.options.timeout, stream=True) as reply,
        ):
            if not reply.ok:
                said = {name.lower(): value for name, value in reply.headers.items()}
                raise GithubException(reply.status_code, {"message": reply.reason}, said)
            if (data := read_at_most(reply, limit)) is None:
                raise Refused("It is too large to read.", 413)
            return data

    def send(self, verb: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """Make a change. A dry run logs it and returns None."""
        if self.options.dry_run:
            log.info("dry run", verb=verb, path=path, body=body)
            return None
        if verb == "POST" and self.limits_writes:
            self._count_creation()
        return self._request(verb, path, body=body)[1]

    def token(self) -> str | None:
        """The token in use. An App's is renewed when its hour is nearly over."""
        with self._lock, self._translated("sign in"):
            return self._requester.auth.token if self._requester.auth else None

    def scopes(self) -> list[str] | None:
        scopes = self._request("GET", "/user")[0].get("x-oauth-scopes")
        return None if scopes is None else scopes.replace(",", " ").split()

    def renew(self) -> None:
        self._requester = self._connect()

    def _connect(self) -> Requester:
        return Github(
            auth=self._sign_in(),
            base_url=self.options.url.rstrip("/"),
            timeout=max(1, round(self.options.timeout)),
            user_agent="repair-bot",
            retry=SAFE_RETRY,
            seconds_between_requests=None,
            seconds_between_writes=self.options.write_interval if self.limits_writes else None,
        ).requester

    def _request(
        self,
        verb: str,
        path: str,
        query: Mapping[str, str | int] | None = None,
        body: Mapping[str, Any] | None = None,
    ) -> tuple[dict[str, Any], Any]:
        """A 401 or a rate limit means that nothing was done, so even a POST is repeated once."""
        with self._lock:
            try:
                return self._attempt(verb, path, query, body)
            except Refused as error:
                if error.status != 401:
                    raise
                self.renew()
            except Unavailable as error:
                if error.retry_after is None:
                    raise
            return self._attempt(verb, path, query, body)

    def _attempt(
        self,
        verb: str,
        path: str,
        query: Mapping[str, str | int] | None,
        body: Mapping[str, Any] | None,
    ) -> tuple[dict[str, Any], Any]:
        pause = self._blocked_until - time.time()
        if pause > LONGEST_PAUSE:
            raise Unavailable("The forge's rate limit is reached.", pause)
        time.sleep(max(pause, 0))
        with self._translated(f"{verb} {path}"):
            headers, reply = self._requester.requestJsonAndCheck(
                verb, path, dict(query or {}), input=body
            )
        if reply is not None and "json" not in headers.get("content-type", ""):
            raise Refused(f"{self.options.url} answers with a page: set the URL of its API.")
        return headers, reply

    @contextmanager
    def _translated(self, action: str) -> Iterator[None]:
        try:
            yield
        except GithubException as error:
            if (pause := _rate_limit(error)) is not None:
                self._blocked_until = time.time() + pause
                raise Unavailable("The forge's rate limit is reached.", pause) from None
            if error.status >= 500:
                raise Unavailable(f"The forge answered {error.status} to {action}.") from None
            way_out = f": {_WAYS_OUT[error.status]}" if error.status in _WAYS_OUT else ""
            message = f"The forge refused {action} ({error.status} {_reason(error)}){way_out}."
            raise Refused(message, error.status) from None
        except (requests.RequestException, json.JSONDecodeError) as error:
            cause = type(error).__name__
            raise Unavailable(f"{self.options.url} did not answer {action} ({cause}).") from None
        except RuntimeError as error:
            if "redirected" not in str(error):
                raise
            raise Refused(f"{self.options.url} redirects elsewhere: set the final URL.") from None

    def _count_creation(self) -> None:
        now = time.time()
        if len(self._creations) == CREATIONS_AN_HOUR and self._creations[0] > now - 3600:
            pause = self._creations[0] + 3600 - now
            raise Unavailable("GitHub's limit on new content in an hour is reached.", pause)
        self._creations.append(now)


def read_at_most(response: requests.Response, limit: int) -> bytes | None:
    """The body of a streamed response; None if it is longer."""
    data = bytearray()
    for chunk in response.iter_content(2**20):
        data += chunk
        if len(data) > limit:
            return None
    return bytes(data)


def _next_page(headers: Mapping[str, str]) -> str | None:
    links = requests.utils.parse_header_links(headers.get("link", ""))
    return next((link["url"] for link in links if link.get("rel") == "next"), None)


def _reason(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    details = (e.get("message") if isinstance(e, dict) else e for e in data.get("errors") or ())
    return " ".join("; ".join(str(s) for s in (data.get("message"), *details) if s).split())[:300]


def _rate_limit(error: GithubException) -> float | None:
    """The seconds to wait, in the order that GitHub documents; None if it is no rate limit."""
    headers = error.headers or {}
    if error.status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60 if error.status == 429 or "rate limit" in _reason(error).lower() else None
