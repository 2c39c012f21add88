"""`repair-bot-tool NAME [KEY=VALUE]...`, as an agent runs it. It needs only the standard library.

Calls and answers are files in a folder, since agents' own sandboxes often forbid sockets.
"""

import json
import sys
import time
import uuid
from pathlib import Path


def main(folder: str, name: str = "", *words: str) -> int:
    arguments: dict[str, str | list[str]] = {}
    for key, _, value in (word.partition("=") for word in words):
        is_list = key in ("tests", "expressions")
        arguments[key] = [*arguments.get(key, ()), value] if is_list else value
    call = Path(folder, uuid.uuid4().hex)
    call.write_text(json.dumps([name, arguments]))
    call.rename(call.with_suffix(".call"))
    while not call.with_suffix(".answer").exists():
        time.sleep(0.05)
    answer, worked = json.loads(call.with_suffix(".answer").read_text())
    print(answer)
    return int(not worked)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
