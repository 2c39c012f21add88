from tests.fixtures.store import drain
from workers.queue.handler import Done
from workers.queue.job import NewJob


def test_a_parent_is_handled_after_its_children_and_then_followed_up(each_store):
    parts = tuple(NewJob(kind="square", request={"n": n}) for n in (2, 3))
    parent = each_store.submit(NewJob(kind="sum", children=parts, then=NewJob(kind="reply")))
    assert parent.state == "running"

    handlers = {
        "square": lambda work: Done({"n": work.job.request["n"] ** 2}),
        "sum": lambda work: Done({"n": sum(child.result["n"] for child in work.children())}),
        "reply": lambda work: Done(work.followed().result),
    }
    done = drain(each_store, handlers)

    assert [job.kind for job in done] == ["square", "square", "sum", "reply"]
    assert done[-1].result == {"n": 13}
