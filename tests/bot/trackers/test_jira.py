import pytest
from pydantic import SecretStr, ValidationError

from bot.forge.credentials import Credentials
from bot.forge.errors import Refused
from bot.forge.options import ForgeOptions
from bot.markdown import code, fence, link, text
from bot.settings.intake import TrackerOptions
from bot.trackers.jira import tracker_for
from bot.trackers.wiki import to_wiki
from tests.forges.jira import TOKEN, USER, JiraSite

TEST = "tests/test_a.py::test_b[1-x]"


@pytest.fixture(params=["jira-cloud", "jira-data-center"])
def site(request):
    site = JiraSite(request.param)
    yield site
    site.stop()


def tracker(site, /, token=TOKEN, **settings):
    usual = {"preset": site.preset, "site": f"{site.url}/", "user": USER if site.is_cloud else None}
    options = TrackerOptions(**usual | settings)
    assert TrackerOptions.model_validate(options.model_dump()) == options
    return tracker_for(options, Credentials(tracker_token=SecretStr(token)), ForgeOptions())


def test_every_ticket_is_read_in_jiras_markup_and_a_fix_version_is_no_branch(site):
    site.add(f"Seen:{{noformat}}FAILED {TEST}{{noformat}}since Monday")
    site.add(f"{{code:python}}\r\nFAILED {TEST} - KeyError: 1\r\n{{code}}")
    site.add(r"It is {{tests/test_a.py::test_b\[1-x\]}}.", version="Next")
    jira = tracker(site)
    tickets = [jira.ticket(record) for record in jira.records()]
    assert [(t.id, t.tests, t.branch) for t in tickets] == [
        (f"CORE-{number}", (TEST,), None) for number in (1, 2, 3)
    ]
    assert jira.ticket_at(f"{site.url}/browse/CORE-2") == tickets[1]
    jira = tracker(site, branches={"1.2": "release/1.2"})
    assert [jira.ticket(record).branch for record in jira.records()] == [*["release/1.2"] * 2, None]


def test_a_bad_token_is_not_an_empty_list(site):
    with pytest.raises(Refused, match="REPAIR_BOT_TRACKER_TOKEN"):
        list(tracker(site, "expired").records())


def test_the_one_comment_fits_and_a_persons_copy_is_left_alone(site):
    jira = tracker(site)
    site.comment(jira.mark, "ann")
    say = jira.commenter("CORE-1")
    say("Started")
    say("## Done\n\n" + "a_b-c \U0001f41b\n\n" * 3000 + fence("log\n" * 100))
    theirs, own = (comment["body"] for comment in site.comments)
    assert theirs == jira.mark
    assert own.startswith("h2. Done") and "too long to show" in own and len(own) > 25_000


@pytest.mark.parametrize("site", ["jira-cloud"], indirect=True)
def test_clouds_removed_search_and_missing_settings_are_named(site):
    with pytest.raises(Refused, match="jira-cloud"):
        list(tracker(site, preset=None, url=f"{site.url}/rest/api/2/search?jql=x").records())
    for name, wrong in (("user", None), ("site", "acme.example"), ("preset", "jira")):
        with pytest.raises(ValidationError, match=f"`{name}`"):
            tracker(site, **{name: wrong})


@pytest.mark.parametrize(
    ("markdown", "wiki"),
    [
        (
            "**Fix** " + link("PR 3", "https://x.example/a|b"),
            "*Fix* [PR 3|https://x.example/a%7Cb]",
        ),
        (text("[~ann] !a.png! {html} \\"), r"\[\~ann\] \!a.png\! \{html\} &#92;"),
        (code("a[0]}}"), r"{{a\[0\]\}\}}}"),
        (fence("a\n{noformat}[~ann]"), "{noformat}\na\n{\u200bnoformat}[~ann]\n{noformat}"),
        ("- a\n  1. b\n- c\n\nd", "* a\n*# b\n* c\n\nd"),
        ("| a | |\n|---|---|\n| b\\|c | d |", "||a || ||\n|b\\|c |d |"),
        ("<details><summary>More</summary>\n\na\n\n</details>", "More\n\na"),
    ],
)
def test_markdown_becomes_wiki_markup_and_text_stays_text(markdown, wiki):
    assert to_wiki(markdown, 1000) == wiki
