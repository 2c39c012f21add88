"""A day of the service, for a repository that overrides every template with the released one."""

import re
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from jinja2 import Environment, Template, nodes
from prometheus_client.parser import text_string_to_metric_families

from tests.bot.commands.talk import Talk
from tests.contracts.answers import FILES, LOG, fields
from tests.forges.service import SIGNED_IN

RELEASE = Path(__file__).with_name("release")
TEMPLATES = {path.name: path.read_text() for path in (RELEASE / "templates").iterdir()}
HOSTED = FILES | {f".repair-bot/templates/{name}": text for name, text in TEMPLATES.items()}
_TREES = [Environment().parse(text) for text in TEMPLATES.values()]
_ATTRIBUTES = {node.attr for tree in _TREES for node in tree.find_all(nodes.Getattr)}
_FILTERS = {node.name for tree in _TREES for node in tree.find_all(nodes.Filter)}


def service_facts(repo, service):
    """What templates are given, and the fields of the API's answers and of the metrics."""
    with _watching_templates() as facts:
        _use(repo, service)
    yield from facts
    yield from _api_facts(service)
    for family in text_string_to_metric_families(service.web.get("/metrics").text):
        yield from (f"metric {s.name} has {label}" for s in family.samples for label in s.labels)


def _use(repo, service):
    repo.open_issue("Maps fail", LOG)
    unfixed = repo.open_issue("The sum is wrong", "FAILED test_shop.py::test_sum")
    service.poll()
    change = {"limits.py": "def check(count):\n    pass\n", "test_limits.py": "import limits\n"}
    change["test_limits.py"] += "def test_check(): limits.check(1)\n"
    talk = Talk(repo, service, change)
    for command in ("help", "run", "review", "status", "skip --comment 'Known'", "unwaive"):
        talk.say(f"/bot {command}")
    talk.number = unfixed
    talk.say("/bot waive")
    talk.say("/bot unwaive --bug 90")
    service.web.post("/api/triage", content=LOG, headers=SIGNED_IN)
    repo.push({"maps.py": "Mapping = dict\n"}, "Mend it another way")
    service.poll()


def _api_facts(service):
    def ask(method, path, **request):
        reply = service.web.request(method, path, headers=SIGNED_IN, **request)
        name = f"{method} {re.sub(r'[0-9]+', 'N', path)} {reply.status_code}"
        return {name, *fields(f"{name} gives ", reply.json())}

    for job in service.web.get("/api/jobs", headers=SIGNED_IN).json():
        answer = service.web.get(f"/api/jobs/{job['id']}", headers=SIGNED_IN).json()
        yield from fields(f"GET /api/jobs/N of a {job['kind']} gives ", answer)
    yield from ask("GET", "/healthz") | ask("GET", "/api/jobs") | ask("GET", "/api/jobs/9999")
    for path in ("/api/jobs", "/api/triage"):
        yield from ask("POST", path, content=LOG) | ask("POST", path, content="")
    yield from ask("POST", f"/api/jobs/{service.jobs('triage')[-1].id}/cancel")


@contextmanager
def _watching_templates():
    """One run takes few of a template's branches, so what it could have read is listed too."""
    facts, new_context = set(), Template.new_context

    def watch(template, variables=None, *more, **options):
        if template.name in TEMPLATES:
            origin = "override" if template.filename == "<template>" else "built-in"
            facts.add(f"template {template.name} renders from the {origin}")
            facts.update(f"filter {name}" for name in _FILTERS & {*template.environment.filters})
            for name, value in (variables or {}).items():
                facts.update(_attributes(f"template {template.name} gets {name}", value))
        return new_context(template, variables, *more, **options)

    with patch.object(Template, "new_context", watch):
        yield facts


def _attributes(place, value, depth=3):
    yield place
    if type(value) in (list, tuple):
        for item in value:
            yield from set(_attributes(f"{place}[]", item, depth)) - {f"{place}[]"}
    elif depth and type(value).__module__ != "builtins" and not isinstance(value, str):
        for name in _ATTRIBUTES.intersection(dir(value)):
            yield from _attributes(f"{place}.{name}", getattr(value, name), depth - 1)
