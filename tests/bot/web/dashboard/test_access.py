import pytest

from tests.bot.web.dashboard.server import form_on, token_on, visitor
from workers.queue.job import NewJob

PUBLIC = {"host": "0.0.0.0", "dashboard_password": "open sésame"}


@pytest.fixture
def job(store):
    return store.submit(NewJob(kind="a", title="Private title", asked=True))


def test_loopback_needs_no_login_even_with_an_api_token(store, job):
    assert "Private title" in visitor(store, api_token="token").get("/").text


@pytest.mark.parametrize(
    ("settings", "headers"),
    [
        (PUBLIC, {}),
        ({"host": "0.0.0.0"}, {}),
        ({"dashboard_password": "x"}, {}),
        ({}, {"Host": "rebound.example"}),
        ({}, {"X-Forwarded-For": "192.0.2.1"}),
    ],
)
def test_every_page_is_closed_to_others(store, job, settings, headers):
    client = visitor(store, **settings)
    for path in ("/", "/jobs/1", "/runners", "/groups", "/results", "/new", "/jobs/1/patch"):
        page = client.get(path, headers=headers)
        assert page.url.path == "/login"
        assert "Private title" not in page.text
    for path in ("/jobs/1/cancel", "/jobs/1/pick", "/new"):
        assert client.post(path, headers=headers).url.path == "/login"
    assert store.job(job.id).state == "queued"


def test_with_no_password_set_the_page_says_how_and_nothing_opens_it(store):
    client = visitor(store, host="0.0.0.0")
    assert "REPAIR_BOT_DASHBOARD_PASSWORD" in client.get("/").text
    assert client.post("/login", data={"password": ""}).status_code == 401


def test_signing_in_leads_back_and_signing_out_closes(store, job):
    client = visitor(store, **PUBLIC)
    assert client.get("/jobs/1").url.params["to"] == "/jobs/1"
    assert client.post("/login", data={"password": "wrong"}).status_code == 401
    page = client.post("/login", data={"password": "open sésame", "to": "/jobs/1"})
    assert (page.url.path, page.status_code) == ("/jobs/1", 200)

    other_process = visitor(store, **PUBLIC)
    other_process.cookies = client.cookies
    assert other_process.get("/").url.path == "/"
    new_password = visitor(store, host="0.0.0.0", dashboard_password="changed")
    new_password.cookies = client.cookies
    assert new_password.get("/").url.path == "/login"

    client.post("/logout", data={"csrf": token_on(page)})
    assert client.get("/").url.path == "/login"
    assert other_process.get("/").url.path == "/login", "a copy of the cookie still works"


@pytest.mark.parametrize("to", ["//other.example", "/\\other.example", "https://other.example"])
def test_signing_in_never_leads_to_another_site(store, to):
    form = {"password": "token", "to": to}
    reply = visitor(store, api_token="token").post("/login", data=form, follow_redirects=False)
    assert reply.headers["location"] == "/"


def test_guessing_is_slowed(store):
    client = visitor(store, **PUBLIC)
    # Enough to pass the limit even if a new minute begins meanwhile.
    assert 429 in {client.post("/login", data={"password": n}).status_code for n in range(22)}


def test_cancel_and_retry_need_the_token_of_this_visitors_page(store, job):
    client, stranger = visitor(store), visitor(store)
    own, foreign = (token_on(each.get("/jobs/1")) for each in (client, stranger))
    for action, before, after in [
        ("cancel", "queued", "cancelled"),
        ("retry", "cancelled", "queued"),
    ]:
        for form in ({}, {"csrf": foreign}):
            assert client.post(f"/jobs/1/{action}", data=form).status_code == 403
        assert client.get(f"/jobs/1/{action}").status_code == 405
        assert store.job(job.id).state == before
        assert client.post(f"/jobs/1/{action}", data={"csrf": own}).status_code == 200
        assert store.job(job.id).state == after


def test_a_form_that_is_too_large_is_refused_before_any_login(store):
    sent = visitor(store, **PUBLIC).post("/login", files={"password": b"x" * 100_000})
    assert sent.status_code == 413


def test_a_page_still_works_after_a_restart(store, job):
    before, after = visitor(store), visitor(store)
    cancel = form_on(before.get("/jobs/1"), "Cancel")
    after.cookies = before.cookies
    assert after.post(**cancel).status_code == 200
    assert store.job(job.id).state == "cancelled"
