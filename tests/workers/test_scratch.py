import subprocess
import sys

from workers.scratch import scratch_folder

HOLD = """
from workers.scratch import scratch_folder
with scratch_folder("run") as folder:
    (folder / "tree").mkdir(0o000)
    print(folder.name, flush=True)
    input()
"""


def test_the_next_run_removes_a_killed_runs_folder_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "repair-bot-notes").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", HOLD], **pipes) as live,
        subprocess.Popen([sys.executable, "-c", HOLD], **pipes) as killed,
    ):
        kept, left = (one.stdout.readline().strip() for one in (live, killed))
        killed.kill()
        killed.wait()
        assert (tmp_path / left / "tree").is_dir()
        with scratch_folder("run"):
            pass
        assert {path.name for path in tmp_path.iterdir()} == {kept, "repair-bot-notes"}
        live.communicate("\n")
    assert [path.name for path in tmp_path.iterdir()] == ["repair-bot-notes"]
