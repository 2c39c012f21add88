import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.commands import grammar
from bot.commands.feature import COMMANDS
from bot.commands.grammar import COMMENT, GPU_TYPE, STAGE_LIST
from bot.commands.parser import UnknownVerb, parse, prefix_of
from bot.texts.renderer import Renderer
from fixers.errors import BadInput

ODD_ID = "x.py::t[a/b-c:1,2]"


@pytest.mark.parametrize(
    "body",
    [
        '/bot run --stage-list "a, b*" --gpu-type H100',
        '/BOT Run --Stage-List "a, b*" --GPU_TYPE=H100',
        "/bot run --stage-list \u201ca, b*\u201d --gpu-type \u2018H100\u2019",
        "/bot run \u2014stage-list a, b* \u2013gpu-type `H100`",
        '\ufeff\r\n\r\n /bot\u00a0run\t--stage-list="a,b*"  --gpu-type H100 \r\n\r\nThanks!',
        '/bot run --stage-list "a,\r\nb*"\r\n--gpu-type H100\r\n- a list\r\n--post-merge',
        '/bot run \\\n  --stage-list "a", "b*" \\\n  --gpu-type H100',
    ],
)
def test_a_command_as_people_type_it_is_the_clean_one(body):
    command = parse(body, COMMANDS)
    assert prefix_of(body) == "/bot"
    assert (command.verb.name, set(command.flags)) == ("run", {STAGE_LIST, GPU_TYPE})
    assert (command.names(STAGE_LIST), command.names(GPU_TYPE)) == (["a", "b*"], ["H100"])


@pytest.mark.parametrize(
    "body",
    ["> /bot run", "`/bot run`", "```\n/bot run\n```", "    /bot run", "\t/bot run", "Try /bot run",
     "Hello\n/bot run", "/bot/run", "/bot.py fails", "<!--\n/bot run\n-->", ""],
)  # fmt: skip
def test_a_quoted_or_mentioned_command_is_none(body):
    assert prefix_of(body) is None


@pytest.mark.parametrize(
    "test", [ODD_ID, "a.py::t[x=1+2]", "a.py::T::t[two words --post-merge]", "a.py::t[it's-[1, 2]]"]
)
def test_an_id_needs_no_quotes(test):
    command = parse(f"/bot run --only-qa-verify test {test} --disable-fail-fast", COMMANDS)
    assert command.tests == (test,)
    assert set(command.flags) == {grammar.QA_VERIFY, grammar.NO_FAIL_FAST}
    assert command.is_partial


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('/bot skip --comment="it\'s the manual"', "it's the manual"),
        ("/bot skip --comment \u201cit\u2019s the manual\u201d", "it\u2019s the manual"),
        ("/bot skip --comment only the manual", "only the manual"),
        ('/bot skip --comment "--post-merge is broken"', "--post-merge is broken"),
    ],
)
def test_a_reason_is_kept_as_written(body, reason):
    assert parse(body, COMMANDS).value(COMMENT) == reason


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --stage-lst a", "Did you mean --stage-list?"),
        ("run --reuse-test 12", "`--reuse-test` is not supported by `run`.$"),
        ("kill --now", "`--now` is not supported by `kill`.$"),
        ("fix --force", "not supported"),
        ("run --stage-list", "needs a value"),
        ('run --stage-list ", "', "needs a value"),
        ('skip --comment ""', "needs a value"),
        ('skip --comment "docs', "not closed"),
        ("run please", "does not take `please`"),
        ("run --only-qa-verify test", "Name a test"),
        ("run --only-qa-verify test -p evil", "not supported"),
        ('run --only-qa-verify test "-p evil"', "is not a test"),
        ("run --only-qa-verify test @options.txt", "is not a test"),
        ("waive --bug 1 --bug 2", "once"),
        ("run --only-qa-verify test " + " ".join(f"t{n}.py" for n in range(51)), "50 tests"),
        ("run --stage-list " + "[a" * 30_000, "10,000 characters"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_named(words, message):
    with pytest.raises(BadInput, match=message):
        parse(f"/bot {words}", COMMANDS)


def test_a_misspelt_verb_gets_a_suggestion():
    with pytest.raises(UnknownVerb, match="Did you mean reuse-pipeline"):
        parse("/bot reuse-pipline", COMMANDS)


@pytest.mark.parametrize("body", ["/bot", "/bot --help", "/bot run --help", "/bot help 'me"])
def test_the_ways_to_ask_for_help(body):
    assert parse(body, COMMANDS).verb.name == "help"


def test_the_words_after_fix_are_free():
    assert parse("/bot fix `a`, 'tis -> dead\r\nSee?", COMMANDS).text == "`a`, 'tis -> dead\nSee?"


def test_every_verb_and_flag_is_in_the_help_and_the_manual(request):
    text = Renderer().render("command_help.md.j2", verbs=COMMANDS, prefix="/ci", why="")
    manual = (request.config.rootpath / "docs/bot.md").read_text("utf-8")
    for verb in COMMANDS:
        assert f"`/ci {verb.name}" in text
        assert f"`/bot {verb.name}" in manual
        assert all(flag.name in page for flag in verb.flags for page in (text, manual))


FLAGS = [flag.name for verb in COMMANDS for flag in verb.flags]
PIECES = st.sampled_from(
    [*FLAGS, *"\"'`[]=,-@\\\n\r\u201c\u201d\u2014", " test ", ODD_ID, "/bot run"]
)
TEXTS = st.lists(st.one_of(PIECES, st.just(" "), st.just(" "), st.text(max_size=4)), max_size=12)


@settings(max_examples=250)
@given(
    st.sampled_from([*(verb.name for verb in COMMANDS), "run --only-qa-verify test", ""]),
    TEXTS.map("".join),
)
def test_any_text_gives_a_command_or_a_reply_that_is_no_command(verb, text):
    try:
        command = parse(f"/bot {verb} {text}", COMMANDS)
    except BadInput as error:
        facts = {"comment": {"url": None}, "prefix": "/bot", "why": str(error)}
        reply = Renderer().render("command_refused.md.j2", **facts)
        assert not any(map(prefix_of, reply.splitlines()))
    else:
        assert not any(test.startswith(("-", "@")) or "\0" in test for test in command.tests)
        assert set(command.flags) <= set(command.verb.flags)


@pytest.mark.parametrize(
    ("body", "flags", "text"),
    [
        ("--intended", ["--intended"], ""),
        ("\u2014Unintended, it's a slip", ["--unintended"], "it's a slip"),
        ("a.py::test_b --intended\nThanks", ["--intended"], "a.py::test_b \nThanks"),
        ("a.py::test_b\n--intended", ["--intended"], "a.py::test_b"),
        ("a.py::test_b\nNot --intended", [], "a.py::test_b\nNot --intended"),
    ],
)
def test_fix_takes_its_flags_among_prose(body, flags, text):
    command = parse(f"/bot fix {body}", COMMANDS)
    assert ([flag.name for flag in command.flags], command.text) == (flags, text)
