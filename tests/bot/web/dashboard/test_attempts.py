"""A retry keeps what the job had, and the patch of any attempt can be taken away."""

import pytest

from bot.local.job_views import job_details
from tests import reports
from tests.bot.web.dashboard.server import form_on, repaired, visitor, words
from tests.fixtures.store import drain, take
from tests.repos import commit, git, make_repo
from workers.git import Repository
from workers.git.patches import binary_diff
from workers.queue.handler import Done
from workers.queue.job import NewJob
from workers.queue.kinds import report_done
from workers.repair.report import Outcome


def test_a_retry_that_is_cancelled_leaves_the_patch_and_its_proof(each_store):
    repaired(each_store, reports.report())
    client = visitor(each_store)
    retry = form_on(client.get("/jobs/1"), "Retry")
    first, second = client.post(**retry), client.post(**retry)
    assert (first.status_code, second.status_code, each_store.job(1).attempt) == (200, 200, 2)
    shown = words(client.post(**form_on(second, "Cancel")))
    client.post(**retry)
    assert each_store.job(1).state == "cancelled", "a form of an earlier attempt was obeyed"

    for text in ("Cancelled on the dashboard.", "From attempt 1 Fixed", "Passed 5 of 5."):
        assert text in shown
    assert client.get("/jobs/1/patch").text == reports.DIFF
    assert "assertion 1 " in words(client.get("/results"))
    with each_store.reading() as reader:
        [earlier] = job_details(reader, reader.job(1))["earlier_attempts"]
    assert (earlier["outcome"], earlier["result"]["patch"]["diff"]) == ("fixed", reports.DIFF)


def test_each_attempt_has_its_own_parts_timeline_and_time(store):
    def finish(report, seconds):
        done = report_done(report, report.model_dump(mode="json"))
        drain(store, {"repair": lambda _: done, "ticket": lambda _: Done({}, report.outcome)})
        with store.transaction() as tx:
            job = tx.job(1)
            tx.change(1, started_at=job.started_at - seconds, gpu_seconds=job.gpu_seconds + seconds)

    store.submit(NewJob(kind="ticket", children=(NewJob(kind="repair"),)))
    finish(reports.report(), 600)
    with store.transaction() as tx:
        tx.retry(1, "Once more.")
    finish(reports.report(outcome=Outcome.FLAKY, patch=None, summary="It passes by chance."), 3000)

    client = visitor(store)
    first, second = (words(client.get(path)) for path in ("/jobs/1?attempt=1", "/jobs/1"))
    assert "Proved patch" in first and "Once more." not in first
    assert "by chance" in second and "Once more." in second and "Queued for" not in second
    assert "Time 10 min GPU time 10 min" in first and "Time 50 min GPU time 50 min" in second
    assert "Attempt 1 Fixed 10 min Attempt 2 Flaky 50 min" in second
    codes = [client.get(f"/jobs/1/patch?attempt={n}").status_code for n in range(4)]
    assert codes == [404, 200, 404, 404]


def test_a_retry_is_timed_from_its_own_start(store):
    job = repaired(store, reports.report())
    with store.transaction() as tx:
        tx.retry(job.id, "Again.")
    assert store.job(job.id).started_at is None
    assert take(store).started_at >= job.ended_at


def test_git_applies_the_download_byte_for_byte(store, tmp_path):
    before = {
        "crlf.py": b"a = 1\r\nb = 2\r\n",
        "no newline.py": b"a = 1",
        "größe.py": "ß = 1\n".encode(),
        "latin.py": b"# \xdc\na = 1\n",
        "odd.py": b"a = 1\x0c\npassword = 'not-a-real-one' # \x1b[0m\n",
    }
    after = {name: data.replace(b"1", b"3") for name, data in before.items()}
    repo = make_repo(tmp_path / "repo", before | {"gone.py": b"a\n"})
    base = git(repo, "rev-parse", "HEAD")
    head = commit(repo, after | {"gone.py": None, "new/a.py": b"a\n", "new/empty.py": b""})
    diffs = {
        "diff": Repository(repo).diff(base, head),
        "exact_diff": binary_diff(Repository(repo), base, head),
    }
    repaired(store, reports.report(patch=reports.patch(**diffs)))
    reply = visitor(store).get("/jobs/1/patch")
    assert reply.headers["content-disposition"] == 'attachment; filename="job-1.patch"'

    (tmp_path / "job-1.patch").write_bytes(reply.content)
    git(repo, "checkout", base)
    git(repo, "apply", "--index", "../job-1.patch")
    assert git(repo, "write-tree") == git(repo, "rev-parse", f"{head}^{{tree}}")


@pytest.mark.parametrize(("line", "said"), [("\ufffd", "not UTF-8"), ("our-own-secret", "secrets")])
def test_a_patch_that_would_not_apply_or_would_leak_is_refused(store, line, said):
    repaired(store, reports.report(patch=reports.patch(diff=f"{reports.DIFF}+{line}\n")))
    reply = visitor(store, webhook_secret="our-own-secret").get("/jobs/1/patch")
    assert reply.status_code == 409 and said in reply.text
