"""A stand-in for GitHub on loopback, with real git over HTTP.

It checks every request against GitHub's OpenAPI description, and fails the test over a wrong one.
It plays rate limits, paging, server errors, lost replies and tokens that expire.
"""

import base64
import json
import os
import secrets
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.forge.client import timestamp
from bot.forge.credentials import Credentials
from tests.forges import openapi
from tests.forges.github_repo import GitHubRepo
from tests.forges.hosted import BOT
from tests.forges.openapi import Answer

PREFIX = "/api/v3"


class GitHub:
    def __init__(self, folder):
        self.folder = folder
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.github = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.api_url = self.url + PREFIX
        self.token = f"ghp_{secrets.token_hex(18)}"
        self.users = {self.token: BOT}
        self.token_seconds = 3600
        self.app_permissions = dict.fromkeys(("contents", "issues", "pull_requests"), "write")
        self.page_size = 100
        self.repos, self.calls, self.wrong, self._faults = {}, [], [], []
        self.storage, self.storage_tokens = {}, []
        self.attachments = {}
        self.may_change_workflows = False
        self.lock = threading.Lock()
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def add(self, name, path):
        self.repos[name.lower()] = GitHubRepo(self, name, path)
        return self.repos[name.lower()]

    def stored(self, data):
        """A signed URL for a file. The server's other name plays the host that keeps files."""
        self.storage[path := f"/storage/{secrets.token_hex(8)}"] = data
        return f"http://localhost:{self.server.server_port}{path}"

    def attach(self, name, data):
        """A file's link, to put in an issue. None is a private repository's."""
        path = f"/user-attachments/files/{len(self.attachments)}/{name}"
        self.attachments[path] = data
        return self.url + path

    def fail(self, operation, status, message="Failed", headers=(), *, times=1, after_work=False):
        """Spoil the next calls of an operation, such as `pulls/create` or `git-receive-pack`.

        With no status, the connection is dropped.
        """
        self._faults += [(operation, after_work, Answer(status, message, headers))] * times

    def mend(self):
        self._faults.clear()

    def app(self):
        """Register an App, and give its credentials."""
        key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self._app_key, path = key.public_key(), self.folder / "app.pem"
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
        path.write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
        return Credentials(app_id="42", app_key_file=path)

    def expire_app_tokens(self):
        self.users = {token: user for token, user in self.users.items() if user == BOT}

    def strike(self, operation, after_work):
        for fault in self._faults:
            if fault[:2] == (operation, after_work):
                self._faults.remove(fault)
                raise fault[2]

    def answer(self, verb, url, token, body):
        path, query = url.path.removeprefix(PREFIX), dict(parse_qsl(url.query))
        operation, values, faults = openapi.check(verb, path, query, body)
        self.calls.append(operation)
        if faults:
            self.wrong += [f"{verb} {path}: {fault}" for fault in faults]
            raise Answer(422, "Invalid request")
        user = self._signed_in(operation, token)
        self.strike(operation, after_work=False)
        reply = self._perform(operation, user, query if verb == "GET" else body, values)
        self.strike(operation, after_work=True)
        key, reply = reply if isinstance(reply, tuple) else (None, reply)
        if not isinstance(reply, list):
            return {"POST": 201, "DELETE": 204}.get(verb, 200), reply, {}
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), self.page_size)
        following = f"{self.url}{url.path}?{urlencode(query | {'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if len(reply) > page * size else {}
        items = reply[(page - 1) * size : page * size]
        return 200, {"total_count": len(reply), key: items} if key else items, link

    def _signed_in(self, operation, token):
        if operation.startswith("apps/"):
            claims = jwt.decode(token, self._app_key, ["RS256"], issuer="42")
            assert claims["exp"] - time.time() <= 600
        elif token not in self.users:
            raise Answer(401, "Bad credentials")
        return self.users.get(token)

    def _perform(self, operation, user, data, values):
        if operation == "users/get-authenticated":
            return {"login": user}
        if operation == "apps/get-authenticated":
            return openapi.example("integration") | {"slug": BOT}
        if operation == "apps/create-installation-access-token":
            token = f"ghs_{secrets.token_hex(18)}"
            self.users[token] = f"{BOT}[bot]"
            end = timestamp(datetime.now(UTC) + timedelta(seconds=self.token_seconds))
            return openapi.example("installation-token") | {"token": token, "expires_at": end}
        if not (repo := self.repos.get("/".join(values[:2]).lower())):
            raise Answer(404, "Not Found")
        method = getattr(repo, "api_" + operation.replace("/", "_").replace("-", "_"))
        return method(user, data, *map(unquote, values[2:]))

    def serve_git(self, verb, url, headers, data):
        """Anyone may fetch; a push needs a token."""
        encoded = headers.get("Authorization", "").partition(" ")[2]
        token = base64.b64decode(encoded).decode().partition(":")[2]
        service = url.path.rpartition("/")[2]
        if token not in self.users and (token or "receive-pack" in url.geturl()):
            raise Answer(401, "Bad credentials", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        self.strike(service, after_work=False)
        for repo in self.repos.values():
            repo.sync()
        if service == "git-receive-pack":
            repo = self.repos[url.path[1:].partition(".git/")[0]]
            if refusal := repo.push_refusal():
                return _refused_push(data, *refusal)
        request = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": BOT,
            "REQUEST_METHOD": verb,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=data, capture_output=True, env=request)
        self.strike(service, after_work=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), body, fields


def _refused_push(request, reason, message):
    """git's own report of a ref that the server has refused."""

    def packet(data):
        return b"%04x" % (len(data) + 4) + data

    ref = request.partition(b"\0")[0].split()[-1]
    report = packet(b"unpack ok\n") + packet(b"ng %s %s\n" % (ref, reason.encode())) + b"0000"
    body = packet(b"\2" + message.encode()) + packet(b"\1" + report) + b"0000"
    return 200, body, {"Content-Type": "application/x-git-receive-pack-result"}


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        github, url = self.server.github, urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").partition(" ")[2]
        try:
            with github.lock:
                if ".git/" in url.path:
                    status, body, headers = github.serve_git(self.command, url, self.headers, data)
                elif url.path in github.attachments:
                    if (file := github.attachments[url.path]) is None:
                        raise Answer(404, "Not Found")
                    raise Answer(302, "Found", {"Location": github.stored(file)})
                elif url.path in github.storage:
                    github.storage_tokens.append(token)
                    status, body, headers = 200, github.storage[url.path], {}
                else:
                    sent = json.loads(data or "null")
                    status, body, headers = github.answer(self.command, url, token, sent)
                if not isinstance(body, bytes):
                    body = b"" if body is None else json.dumps(body).encode()
        except Answer as answer:
            status, message, headers = answer.reply
            body = json.dumps(message).encode()
        if status:
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": len(body)}
            for name, value in (usual | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def log_message(self, *args):
        pass
