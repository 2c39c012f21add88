"""Commands, the API and templates still give and get all that they did in the release."""

from tests.contracts.answers import command_facts
from tests.contracts.service_day import HOSTED, RELEASE, service_facts


def recorded(name):
    return set((RELEASE / name).read_text().splitlines())


def test_commands_keep_their_exit_statuses_and_json_fields(tmp_path):
    gone = recorded("commands.txt") - set(command_facts(tmp_path))
    assert not gone, "\n".join(["No longer true:", *sorted(gone)])


def test_released_templates_render_as_overrides_and_the_api_keeps_its_fields(on_github, in_process):
    repo = on_github(HOSTED)
    service = in_process(repo)
    today = set(service_facts(repo, service))
    gone = recorded("service.txt") - today
    assert not gone, "\n".join(["No longer true:", *sorted(gone)])

    # An override that cannot render gives way to the built-in template, or fails its job.
    assert [fact for fact in today if fact.endswith("renders from the built-in")] == []
    with service.store.reading() as reader:
        assert [job.error for job in reader.find() if job.state == "failed"] == []
    assert "`collections.abc.Mapping`" in repo.pulls()[0]["body"]
