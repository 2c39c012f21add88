"""A stand-in for Jira Cloud or Data Center on loopback."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

USER, TOKEN = "bot@example.com", "tracker-token"


class JiraSite:
    def __init__(self, preset):
        self.preset, self.is_cloud = preset, preset == "jira-cloud"
        self.issues, self.comments = [], []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.site = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def add(self, description, version="1.2"):
        fields = {"summary": "Red", "description": description, "fixVersions": [{"name": version}]}
        number = len(self.issues) + 1
        self.issues.append({"id": f"1000{number}", "key": f"CORE-{number}", "fields": fields})

    def comment(self, body, name):
        self.comments.append(
            {"id": str(len(self.comments)), "body": body, "author": self._user(name)}
        )

    def _user(self, name):
        return {"accountId" if self.is_cloud else "name": name}

    def answer(self, verb, path, query, authorization, body):
        basic = base64.b64encode(f"{USER}:{TOKEN}".encode()).decode()
        is_known = authorization == (f"Basic {basic}" if self.is_cloud else f"Bearer {TOKEN}")
        if len((body or {}).get("body", "").encode("utf-16-le")) > 2 * 32_767:
            return 400, {"errors": {"comment": "The entered text is too long."}}
        match verb, *path.removeprefix("/rest/api/2/").split("/"):
            case "GET", "search" if self.is_cloud:
                return 410, {"errorMessages": ["The requested API has been removed."]}
            case "GET", "search", *rest if rest == ["jql"] * self.is_cloud:
                return 200, self._search(self.issues if is_known else [], query)
            case _ if not is_known:
                return 401, {}
            case "GET", "myself":
                return 200, self._user("bot")
            case "GET", "issue", key:
                return 200, next(issue for issue in self.issues if issue["key"] == key)
            case "GET", "issue", _, "comment":
                return 200, {"comments": self.comments}
            case "POST", "issue", _, "comment":
                return 201, self.comment(body["body"], "bot")
            case "PUT", "issue", _, "comment", id:
                return 200, self.comments[int(id)].update(body)
        return 404, {}

    def _search(self, issues, query):
        token = query.get("nextPageToken", "at0").removeprefix("at")
        start = int(token if self.is_cloud else query.get("startAt", 0))
        page = issues[start : start + 2]
        if names := query.get("fields"):
            page = [i | {"fields": {n: i["fields"].get(n) for n in names.split(",")}} for i in page]
        elif self.is_cloud:
            page = [{"id": issue["id"]} for issue in page]
        has_more = self.is_cloud and start + 2 < len(issues)
        return {"issues": page} | ({"nextPageToken": f"at{start + 2}"} if has_more else {})


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = (url.path, dict(parse_qsl(url.query)), self.headers["Authorization"])
        status, reply = self.server.site.answer(self.command, *request, json.loads(sent or "null"))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = serve

    def log_message(self, *args):
        pass
