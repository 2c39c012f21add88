"""A bug tracker that speaks JSON. Requests, and so its token, go to its own host alone."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

import requests
import structlog
from requests.adapters import HTTPAdapter

from bot.forge.api import SAFE_RETRY, read_at_most
from bot.forge.credentials import Credentials
from bot.forge.errors import Refused, Unavailable
from bot.forge.options import ForgeOptions
from bot.forge.text import marked, marker
from bot.settings.intake import TrackerOptions
from bot.tickets.fields import ticket_from_fields
from bot.tickets.limits import MAX_BYTES
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput

log = structlog.get_logger()

MAX_PAGES = 1000
_WAYS_OUT = {
    400: "check the tracker's query",
    401: "check REPAIR_BOT_TRACKER_TOKEN",
    403: "check REPAIR_BOT_TRACKER_TOKEN",
    410: 'that URL is gone; for Jira Cloud, set `preset = "jira-cloud"`',
}


class Tracker:
    mark = marker("ticket")
    """The end of the bot's own comment."""

    def __init__(self, options: TrackerOptions, keys: Credentials, forge: ForgeOptions) -> None:
        self.options = options
        self._forge = forge
        self._host = urlsplit(options.url).hostname
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=SAFE_RETRY))
        self._has_token = keys.tracker_token is not None
        if keys.tracker_token:
            token = keys.tracker_token.get_secret_value().strip()
            if options.user:
                self._session.auth = (options.user, token)
            else:
                self._session.headers["Authorization"] = f"{options.auth_scheme} {token}"

    def records(self) -> Iterator[Any]:
        """Every listed ticket as the tracker gives it."""
        url: str | None = self.options.url
        seen: set[str] = set()
        offset = 0
        for page in range(1, MAX_PAGES + 1):
            if url is None:
                return
            response, reply = self._request("GET", url)
            items = self._list(reply, self.options.items, "items")
            # A tracker that ignores the paging parameter gives the same page for ever.
            if not (fresh := [item for item in items if self._id(item) not in seen]):
                return
            seen.update(map(self._id, fresh))
            offset += len(items)
            yield from fresh
            url = self._next_url(response, reply, page, offset)

    def ticket(self, record: Any) -> Ticket:
        paths = self.options.fields.model_dump(exclude={"revision"}, exclude_none=True)
        values = {name: _at(record, path) for name, path in paths.items()}
        values["text"] = self._text_of(values["text"])
        if (branches := self.options.branches) is not None:
            values["branch"] = branches.get(str(values.get("branch")))
        link = self.options.link and _with_id(self.options.link, self._id(record))
        return ticket_from_fields(values | {"url": link})

    def version(self, record: Any) -> str:
        """Tells one ticket from another, and from itself when it is to be taken again."""
        path = self.options.fields.revision
        return f"{self._id(record)}:{_at(record, path)}" if path else self._id(record)

    def ticket_at(self, url: str) -> Ticket | None:
        """The ticket whose page or JSON is at `url`; None if that is not this tracker's."""
        for form in filter(None, (self.options.link, self.options.ticket_url)):
            pattern = re.escape(form).replace(re.escape("{id}"), r"([^/?#&]+)")
            if not (found := re.fullmatch(rf"{pattern}/?(?:[?#].*)?", url)):
                continue
            id = unquote(found[1])
            if self.options.ticket_url:
                return self.ticket(self._request("GET", _with_id(self.options.ticket_url, id))[1])
            for record in self.records():
                if self._id(record) == id:
                    return self.ticket(record)
            raise BadInput(f"{self._host} does not list ticket {id}: set its `ticket_url`.")
        return None

    def commenter(self, id: str) -> Callable[[str], None]:
        """Makes the bot's one comment on a ticket read as given."""
        url, field = _with_id(self.options.comments_url or "", id), self.options.comment_field

        def own_comments() -> list[Any]:
            comments = self._list(self._request("GET", url)[1], self.options.comments, "comments")
            return list(filter(self._is_own, comments))

        def address(comment: Any) -> str:
            return f"{url}/{quote(str(comment['id']), safe='')}"

        def say(text: str) -> None:
            body = self._comment_of(text)
            if self._forge.dry_run:
                log.info("dry run", verb="comment", ticket=id, body=body)
                return
            if not (own := own_comments()):
                self._request("POST", url, {field: body})
                # Another worker may have found none at the same moment.
                own = own_comments()
            if own and own[0][field] != body:
                self._request("PUT", address(own[0]), {field: body})
            for duplicate in own[1:]:
                # Another worker was quicker, or the account may not delete.
                with suppress(Refused):
                    self._request("DELETE", address(duplicate))

        return say

    def _text_of(self, description: Any) -> Any:
        return description

    def _comment_of(self, markdown: str) -> str:
        return marked(markdown, self.mark)

    def _is_own(self, comment: Any) -> bool:
        return str(_at(comment, self.options.comment_field)).rstrip().endswith(self.mark)

    def _id(self, record: Any) -> str:
        if (id := _at(record, self.options.fields.id)) is None:
            raise BadInput(f"A ticket of {self._host} has no id: set the tracker's `fields.id`.")
        return str(id)

    def _list(self, reply: Any, path: str, setting: str) -> list[Any]:
        if not isinstance(found := _at(reply, path), list):
            raise BadInput(
                f"{self._host} has no list at {path!r}: "
                f"set the tracker's `{setting}` in settings.toml."
            )
        return found

    def _next_url(self, last: requests.Response, reply: Any, page: int, offset: int) -> str | None:
        options = self.options
        if options.offset_parameter:
            return _with_query(options.url, options.offset_parameter, offset)
        if options.page_parameter:
            return _with_query(options.url, options.page_parameter, page + 1)
        found = _at(reply, options.next) if options.next else last.links.get("next", {}).get("url")
        if not found:
            return None
        if options.cursor_parameter:
            return _with_query(options.url, options.cursor_parameter, found)
        url = urljoin(last.url, str(found))
        if urlsplit(url)[:2] != urlsplit(options.url)[:2]:
            raise Refused(f"{self._host} puts its next page on another host, which is not read.")
        return url

    def _request(self, verb: str, url: str, body: object = None) -> tuple[requests.Response, Any]:
        how: dict[str, Any] = {"timeout": self._forge.timeout, "allow_redirects": False}
        try:
            with self._session.request(verb, url, json=body, stream=True, **how) as response:
                self._check(response)
                if (data := read_at_most(response, MAX_BYTES)) is None:
                    raise Refused(f"{self._host} sends too much: ask it for smaller pages.")
        except requests.RequestException as error:
            raise Unavailable(f"{self._host} did not answer ({type(error).__name__}).") from None
        try:
            return response, json.loads(data) if verb == "GET" else None
        except (ValueError, RecursionError):
            raise Refused(f"{self._host} did not answer in JSON: set the URL of its API.") from None

    def _check(self, response: requests.Response) -> None:
        status, pause = response.status_code, response.headers.get("Retry-After", "")
        if status == 429 or status >= 500:
            seconds = float(pause) if pause.isdigit() else None
            raise Unavailable(f"{self._host} answered {status}.", seconds)
        if status >= 300:
            way_out = _WAYS_OUT.get(status, "check the tracker's URLs")
            raise Refused(f"{self._host} answered {status}: {way_out}.", status)


def _at(value: Any, path: str) -> Any:
    """What a dotted path leads to; a number picks from a list."""
    for step in filter(None, path.split(".")):
        if isinstance(value, list) and step.isdigit():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _with_id(form: str, id: str) -> str:
    return form.replace("{id}", quote(id, safe=""))


def _with_query(url: str, name: str, value: object) -> str:
    parts = urlsplit(url)
    query = [(key, old) for key, old in parse_qsl(parts.query) if key != name]
    return parts._replace(query=urlencode([*query, (name, value)])).geturl()
