"""Reads JUnit XML as a stream, keeping only the failures."""

import io
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from bot.tickets import facts
from bot.tickets.limits import MAX_DEPTH, MAX_TESTS, too_many
from bot.tickets.logs import clean, excerpt
from bot.tickets.names import node_id
from bot.tickets.run import CiRun, FailedCase
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput
from fixers.node_ids import without_parameters
from workers.failures.error_lines import error_line, quoted_error


def read_junit(text: str, name: str) -> CiRun:
    failures: dict[str, FailedCase] = {}
    properties: dict[str, None] = {}
    for element, tag in _elements(text, name):
        if tag == "testcase" and (failure := _failure(element)):
            failures.setdefault(failure.test, failure)
        elif tag == "property" and len(properties) < 200:
            properties[f"{element.get('name')}: {element.get('value', '')[:200]}"] = None
        elif tag == "testsuite" and len(properties) < 200:
            properties[f"suite: {element.get('name', '')[:200]}"] = None
    return CiRun(list(failures.values()), "\n".join(properties))


def ticket_from_junit(text: str, name: str) -> Ticket:
    failures, properties, _ = read_junit(text, name)
    if not failures:
        raise BadInput(f"{name} reports no failed test, so there is nothing to repair.")
    first, others = failures[0], len(failures) - 1
    bug = facts.bug_in("", properties)
    return Ticket(
        id=bug.id,
        url=bug.url,
        title=f"{first.test} and {others} more fail" if others else f"{first.test} fails",
        text=first.text,
        tests=tuple(failure.test for failure in failures[:MAX_TESTS]),
        error=first.error,
        gpu=facts.gpu_in(properties),
        commit=facts.commit_in(properties),
        branch=facts.branch_in(properties),
        warnings=too_many(len(failures)),
    )


def _elements(text: str, name: str) -> Iterator[tuple[Element, str]]:
    """Each element as it ends, with its bare tag. A test case is dropped once it is yielded."""
    around: list[Element] = []
    # A `StringIO` would hold four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(text.lstrip().encode()), "utf-8")
    try:
        for event, element in iterparse(stream, events=("start", "end")):
            if event == "start":
                around.append(element)
                if len(around) > MAX_DEPTH:
                    raise BadInput(f"{name} nests more than {MAX_DEPTH} levels: it is not JUnit.")
                continue
            around.pop()
            yield element, _tag(element)
            if around and not any(_tag(outer) == "testcase" for outer in around):
                around[-1].remove(element)
    except DefusedXmlException:
        raise BadInput(f"{name} declares XML entities: remove its DOCTYPE.") from None
    except ParseError as error:
        raise BadInput(f"{name} is not well-formed XML ({error}): was it cut short?") from None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _failure(case: Element) -> FailedCase | None:
    problem = next((child for child in case if _tag(child) in {"failure", "error"}), None)
    if problem is None or not (test := _test_of(case)) or test.startswith(("-", "@")):
        return None
    message = clean(problem.get("message", ""))[:2000]
    text = excerpt(clean(problem.text or "")) or message
    output = "\n".join(child.text or "" for child in case if _tag(child).startswith("system-"))
    error = error_line(message) or quoted_error(text) or quoted_error(message)
    return FailedCase(test, error, text, excerpt(clean(output)), _seconds(case))


def _test_of(case: Element) -> str:
    owner, name = case.get("classname", "").strip(), case.get("name", "").strip()
    file = case.get("file", "").replace("\\", "/")
    if ".py" in without_parameters(name):
        return name
    if not owner:
        # pytest names a file that it could not collect by its dotted path.
        return file or (node_id(name, "") if "." in without_parameters(name) else name)
    # `file` is where the function is defined, which for an inherited test is another module.
    module = file.removesuffix(".py").replace("/", ".")
    if file and f"{owner}.".startswith(f"{module}."):
        return "::".join(filter(None, [file, *owner[len(module) :].split("."), name]))
    return node_id(owner, name)


def _seconds(case: Element) -> float | None:
    try:
        return float(case.get("time", "").replace(",", "."))
    except ValueError:
        return None
