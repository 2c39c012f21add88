"""The settings of a tracker that the presets for Jira stand for."""

from typing import Any
from urllib.parse import urlencode

_OPEN_TICKETS = "labels = repair-bot AND statusCategory != Done"
_FIELDS = {"id": "key", "title": "fields.summary", "text": "fields.description"}
_PAGING = {
    "jira-cloud": {"next": "nextPageToken", "cursor_parameter": "nextPageToken"},
    "jira-data-center": {"offset_parameter": "startAt"},
}


def with_preset(given: dict[str, Any]) -> dict[str, Any]:
    """What is given wins over the preset."""
    preset, site = given.get("preset"), given.get("site")
    if preset is None:
        return given
    if str(preset) not in _PAGING:
        raise ValueError(f"`preset` is {' or '.join(_PAGING)}")
    if not isinstance(site, str) or not site.startswith(("https://", "http://")):
        raise ValueError("a preset needs `site`, such as https://acme.atlassian.net")
    if preset == "jira-cloud" and not given.get("user"):
        raise ValueError("Jira Cloud needs `user`, the e-mail address of the token's account")
    if not isinstance(own := given.get("fields", {}), dict):
        return given
    versions = {"branch": "fields.fixVersions.0.name"} if given.get("branches") else {}
    fields, site = _FIELDS | versions | own, site.rstrip("/")
    # Cloud sends nothing but ids unless the fields are named.
    names = sorted({str(p).split(".")[1] for p in fields.values() if str(p).startswith("fields.")})
    search = f"{site}/rest/api/2/search{'/jql' if preset == 'jira-cloud' else ''}"

    def listing(jql: object) -> str:
        return f"{search}?{urlencode({'jql': jql, 'fields': ','.join(names), 'maxResults': 100})}"

    usual = {
        "url": listing(given.get("jql") or _OPEN_TICKETS),
        "closed_url": listing(given["closed_jql"]) if given.get("closed_jql") else None,
        "items": "issues",
        "link": f"{site}/browse/{{id}}",
        "ticket_url": f"{site}/rest/api/2/issue/{{id}}",
        "comments_url": f"{site}/rest/api/2/issue/{{id}}/comment",
        "comments": "comments",
    }
    return usual | _PAGING[preset] | given | {"fields": fields}
