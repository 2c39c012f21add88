"""Who may see the dashboard, and the CSRF check of its forms."""

import hashlib
import hmac
import re
import secrets
import time
from collections import Counter
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.settings.service import ServiceSettings
from bot.web.dashboard import sessions
from bot.web.dashboard.pages import pages_of, render
from workers.queue.store import Store

router = APIRouter()

_GUESSES_PER_MINUTE = 10
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class Login:
    def __init__(self, store: Store, settings: ServiceSettings, host: str) -> None:
        password = settings.dashboard_password or settings.api_token
        self.password = password.get_secret_value() if password else None
        self._is_private = _is_loopback(host) and not settings.dashboard_password
        self._minute, self._guesses = 0, Counter[str]()
        # Every web process derives the same key, and a new password ends all sessions.
        word, salt = (self.password or "").encode(), sessions.seed(store).encode()
        self.session_key = hashlib.scrypt(word, salt=salt, n=2**14, r=8, p=1).hex()

    def is_open_to(self, request: Request) -> bool:
        """A proxy, or a page that points its own name at loopback, is not this machine's user."""
        is_direct = not any(header in request.headers for header in _PROXY_HEADERS)
        return self._is_private and is_direct and _is_loopback(request.url.hostname or "")

    def accepts(self, password: str, client: str) -> bool:
        minute = int(time.monotonic() // 60)
        if minute != self._minute:
            self._minute, self._guesses = minute, Counter()
        if self._guesses[client] >= _GUESSES_PER_MINUTE:
            raise HTTPException(429, "Too many wrong passwords. Wait a minute.")
        is_right = self.password is not None and _same(password.strip(), self.password.strip())
        self._guesses[client] += not is_right
        return is_right


def require_login(request: Request) -> None:
    login, token = request.app.state.login, request.session.get("token")
    is_signed_in = login.password and token and sessions.is_open(pages_of(request).store, token)
    if not (is_signed_in or login.is_open_to(request)):
        here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        back = urlencode({"to": here if request.method == "GET" else "/"})
        raise HTTPException(303, "Sign in first.", {"Location": f"/login?{back}"})
    if "csrf" not in request.session:
        request.session["csrf"] = secrets.token_hex(16)


async def require_own_form(request: Request, csrf: Annotated[str, Form()] = "") -> None:
    if not csrf or not _same(csrf, request.session.get("csrf", "")):
        raise HTTPException(403, "This form is out of date. Reload its page and try again.")


@router.get("/login")
def login_page(request: Request, to: str = "/") -> Response:
    return _form(request, to, wrong=False)


@router.post("/login")
def login(
    request: Request, password: Annotated[str, Form()] = "", to: Annotated[str, Form()] = "/"
) -> Response:
    if not request.app.state.login.accepts(password, request.client.host if request.client else ""):
        return _form(request, to, wrong=True)
    token = sessions.begin(pages_of(request).store, request.session.get("token"))
    request.session.update(token=token, csrf=secrets.token_hex(16))
    # Browsers read `//host` and `/\host` as another host.
    return RedirectResponse(to if re.match(r"/[\w?]", to) else "/", 303)


@router.post("/logout", dependencies=[Depends(require_own_form)])
def logout(request: Request) -> Response:
    sessions.end(pages_of(request).store, request.session.get("token"))
    request.session.clear()
    return RedirectResponse("/login", 303)


def _form(request: Request, to: str, wrong: bool) -> Response:
    has_password = request.app.state.login.password is not None
    response = render(request, "login.html", to=to, wrong=wrong, has_password=has_password)
    response.status_code = 401 if wrong or not has_password else 200
    return response


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
