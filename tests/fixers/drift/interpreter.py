"""Runs snippets one after another, so that a library is imported once. Speaks JSON lines."""

import json
import sys
import traceback
import warnings


def describe(error):
    frames = [
        {"path": f.filename, "line": f.lineno, "function": f.name}
        for f in traceback.extract_tb(error.__traceback__)
        if f.filename == "app.py"
    ]
    if isinstance(error, SyntaxError):
        frames.append({"path": "app.py", "line": error.lineno, "function": "<module>"})
    inner = error.__cause__ or error.__context__
    raised = {"type": type(error).__name__, "message": str(error), "frames": frames}
    return [
        raised,
        *(describe(inner) if (inner and not error.__suppress_context__) or error.__cause__ else []),
    ]


def run(code, as_text):
    names = {"__name__": "__main__"}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            compiled = compile(code, "app.py", "exec")
            warnings.simplefilter("ignore")
            exec(compiled, names)
        return {"value": repr(names.get("result")) if as_text else names["result"]}
    except Exception as error:
        return {"chain": describe(error)}


if __name__ == "__main__":
    sys.path[:] = [*sys.path[1:], *sys.argv[1:]]
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        print(json.dumps(run(*json.loads(line))), file=answers, flush=True)
