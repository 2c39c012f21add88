"""The runs of GitHub Actions on the stand-in. Their files are behind redirects to another host."""

from io import BytesIO
from itertools import count
from zipfile import ZIP_DEFLATED, ZipFile

from tests.forges.openapi import Answer, example

_ids = count(5000)


def zipped(files):
    with ZipFile(data := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return data.getvalue()


class Actions:
    """Part of `GitHubRepo`, which sets `runs` and `run_files`."""

    def add_run(self, failed=(), passed=(), artifacts=(), **fields):
        """A finished run, as the API gives it. `fields` replace its own.

        `failed` and `passed` map jobs' names to logs, and `artifacts` names to `{path: text}` or
        to bytes. None stands for what has expired.
        """
        id, jobs, listed = next(_ids), [], []
        for conclusion, logs in (("success", passed), ("failure", failed)):
            for name, log in dict(logs).items():
                own = {"id": self._keep(log and log.encode()), "name": name, "run_id": id}
                jobs.append(example("job") | own | {"conclusion": conclusion})
        for name, files in dict(artifacts).items():
            data = zipped(files) if isinstance(files, dict) else files
            own = {"id": self._keep(data), "name": name, "size_in_bytes": len(data or b"")}
            listed.append(example("artifact") | own | {"expired": data is None})
        run = example("workflow-run") | {
            "id": id,
            "html_url": f"{self.github.url}/{self.name}/actions/runs/{id}",
            "status": "completed",
            "conclusion": "failure" if failed else "success",
        }
        self.runs[id] = {"run": run | fields, "jobs": jobs, "artifacts": listed}
        return self.runs[id]["run"]

    def _keep(self, data):
        self.run_files[id := next(_ids)] = data
        return id

    def _run(self, id):
        if int(id) not in self.runs:
            raise Answer(404, "Not Found")
        return self.runs[int(id)]

    def api_actions_get_workflow_run(self, user, query, id):
        return self._run(id)["run"]

    def api_actions_list_workflow_runs_for_repo(self, user, query):
        runs = [kept["run"] for kept in reversed(self.runs.values())]
        return "workflow_runs", [run for run in runs if run["head_branch"] == query["branch"]]

    def api_actions_list_jobs_for_workflow_run(self, user, query, id, attempt=None):
        return "jobs", self._run(id)["jobs"]

    api_actions_list_jobs_for_workflow_run_attempt = api_actions_list_jobs_for_workflow_run

    def api_actions_get_job_for_workflow_run(self, user, query, id):
        return next(
            job for run in self.runs.values() for job in run["jobs"] if job["id"] == int(id)
        )

    def api_actions_list_workflow_run_artifacts(self, user, query, id):
        return "artifacts", self._run(id)["artifacts"]

    def api_actions_download_artifact(self, user, query, id, form=None):
        if (data := self.run_files[int(id)]) is None:
            raise Answer(410, "Gone")
        raise Answer(302, "Found", {"Location": self.github.stored(data)})

    api_actions_download_job_logs_for_workflow_run = api_actions_download_artifact
