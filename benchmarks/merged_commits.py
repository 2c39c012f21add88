"""Give `repair-bot verify` the newest merged commits of a repository that change Python code.

    python benchmarks/merged_commits.py CHECKOUT --python EXE [--commits N] [--also=FLAG]

People merged these, so few should be `insufficient`. Each finding is printed, to be read.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import BOT, bot_variables, git, timed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--python", required=True)
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--skip", type=int, default=0, help="newer commits to pass over")
    parser.add_argument("--also", action="append", default=[], help="a further flag for `verify`")
    options = parser.parse_args()
    limits = (f"--max-count={options.commits}", f"--skip={options.skip}", "--min-parents=1")
    commits = git(options.checkout, "rev-list", "--first-parent", *limits, "HEAD", "--", "*.py")
    verdicts = Counter[str]()
    with tempfile.TemporaryDirectory() as home:
        for commit in commits.split():
            command = [*BOT, "verify", "--json", "--repo", str(options.checkout), *options.also]
            command += ["--python", options.python, "--base", f"{commit}^", "--head", commit]
            env = bot_variables(Path(home))
            seconds, done = timed(subprocess.run, command, capture_output=True, text=True, env=env)
            answer = json.loads(done.stdout or "{}")
            verdicts[verdict := answer.get("verdict", "broken")] += 1
            subject = git(options.checkout, "log", "-1", "--format=%h %s", commit)
            print(f"{verdict:16}{seconds:6.1f} s  {subject[:80]}")
            for finding in answer.get("findings", ()):
                place = ":".join(str(finding[part]) for part in ("path", "line") if finding[part])
                print(f"    {finding['level']} {finding['check']} {place} {finding['text']}")
            print(
                f"    {answer.get('support') or ''}" if answer else done.stderr[-500:], flush=True
            )
    print(dict(verdicts))
    return int(verdicts["insufficient"] > 0.02 * verdicts.total() or verdicts["broken"] > 0)


if __name__ == "__main__":
    sys.exit(main())
