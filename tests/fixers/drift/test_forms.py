"""The text that the drift fixers write, for the many ways in which code spells one use."""

import sys
from textwrap import dedent

import pytest

from fixers.drift.errors import errors_behind
from fixers.problem import Failure, Frame, Raised
from tests.fixers.drift.snippets import APP, Interpreter, proposals, repaired, snippet

LIBRARY = {
    "__init__": """
        import warnings
        def __getattr__(name):
            said = {"Old": "It was moved to `shop.till.New`.", "total": "Use `shop.till.add`."}
            raise AttributeError(f"module 'shop' has no attribute {name!r}. {said.get(name, '')}")
        def weigh(item, *, grams=0, unit=None):
            "Changed in 2.0: `mass` was renamed to `grams`."
        def ship(item, *, address): pass
        def wrap(item, paper=None, sheet=None):
            if paper:
                warnings.warn("'paper' is deprecated, use 'sheet'", FutureWarning)
        def list_items(): pass
    """,
    "till": "class New: pass\ndef add(): pass\ndef twice(): pass",
    "shelf": "def twice(): pass",
    "externals": "",
}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "shop").mkdir()
    for name, code in LIBRARY.items():
        (site / "shop" / f"{name}.py").write_text(dedent(code))
    interpreter = Interpreter(sys.executable, site)
    yield interpreter
    interpreter.close()


def lines(code):
    return code.replace(" ¶ ", "\n") + "\n"


# ` ¶ ` is a line end.
REWRITES = [
    ("import collections ¶ collections.Set", "import collections.abc ¶ collections.abc.Set"),
    (
        "import collections ¶ collections.Set, collections.deque",
        "import collections ¶ import collections.abc ¶ collections.abc.Set, collections.deque",
    ),
    ("import collections as c ¶ c.Set", "import collections.abc ¶ collections.abc.Set"),
    ("from collections import Set as S  # why", "from collections.abc import Set as S  # why"),
    (
        "from collections import ( ¶     Set, ¶     deque,  # fast ¶     Sized, ¶ )",
        "from collections import ( ¶     deque,  # fast ¶ ) ¶ "
        "from collections.abc import Set, Sized",
    ),
    (
        "def f(): ¶     from fractions import gcd ¶ f()",
        "def f(): ¶     from math import gcd ¶ f()",
    ),
    ("from numpy import float, zeros ¶ float(1)", "from numpy import zeros ¶ float(1)"),
    ("from numpy import NINF as low", "import numpy ¶ low = -numpy.inf"),
    ("from numpy import * ¶ NaN", "from numpy import * ¶ from numpy import nan ¶ nan"),
    ("import numpy as np ¶ np.NINF.real", "import numpy as np ¶ (-np.inf).real"),
    (
        "import numpy as np ¶ def f(int): ¶     return np.int(np.abs(int)) ¶ f(1)",
        "import builtins ¶  ¶ import numpy as np ¶ def f(int): ¶ "
        "    return builtins.int(np.abs(int)) ¶ f(1)",
    ),
    (
        "import cgi ¶ def f(html): ¶     return cgi.escape(html) ¶ f('')",
        "from html import escape ¶ def f(html): ¶     return escape(html, quote=False) ¶ f('')",
    ),
    (
        "import numpy as np ¶ np.asscalar(np.asscalar(np.ones(1)) + np.ones(1))",
        "import numpy as np ¶ (np.ones(1).item() + np.ones(1)).item()",
    ),
    (
        "import json ¶ json.loads( ¶     '1',  # text ¶     encoding='ascii', ¶ )",
        "import json ¶ json.loads( ¶     '1',  # text ¶ )",
    ),
    (
        "try: ¶     import yaml ¶ except ImportError: ¶     import json as yaml ¶ yaml.load('1')",
        "try: ¶     import yaml ¶ except ImportError: ¶     import json as yaml ¶ "
        "getattr(yaml, 'safe_load', yaml.load)('1')",
    ),
    ("from yaml import load ¶ load('1')", "from yaml import safe_load ¶ safe_load('1')"),
    (
        "from inspect import getargspec ¶ getargspec(len).keywords",
        "from inspect import getfullargspec as getargspec ¶ getargspec(len).varkw",
    ),
    (
        "import re ¶ end = 'a' ¶ re.compile(end + r'\\Z(?ms)')",
        "import re ¶ end = 'a' ¶ re.compile(r'(?ms)' + end + r'\\Z')",
    ),
    (
        "def f(): ¶     yield 1 ¶     raise StopIteration ¶ "
        "def g(): ¶     raise StopIteration ¶ [*f()]",
        "def f(): ¶     yield 1 ¶     return ¶ def g(): ¶     raise StopIteration ¶ [*f()]",
    ),
    (
        "from random import Random ¶ s = () ¶ Random(s)",
        "from random import Random ¶ s = () ¶ "
        "Random(s if isinstance(s, (type(None), int, float, str, bytes, bytearray)) else hash(s))",
    ),
    ("import numpy ¶ xp = numpy ¶ xp.NaN", "import numpy ¶ xp = numpy ¶ xp.nan"),
    ("import shop ¶ shop.Old", "import shop.till ¶ shop.till.New"),
    ("import shop ¶ shop.listItems()", "import shop ¶ shop.list_items()"),
    ("from shop.desk import New", "from shop.till import New"),
    ("from shop.externals import json", "import json"),
    ("from shop import absent, ship", "from shop import ship"),
    ("import shop ¶ shop.weigh(1, mass=2)", "import shop ¶ shop.weigh(1, grams=2)"),
    ("from shop import ship ¶ ship(1, to=2)", "from shop import ship ¶ ship(1, address=2)"),
    (
        "import shop, warnings ¶ warnings.simplefilter('error') ¶ shop.wrap(1, paper=2)",
        "import shop, warnings ¶ warnings.simplefilter('error') ¶ shop.wrap(1, sheet=2)",
    ),
]


@pytest.mark.parametrize(("before", "after"), REWRITES)
def test_the_text_of_a_rewrite(python, before, after):
    source, _ = repaired(python, snippet(lines(before)))
    assert source[APP].text == lines(after)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import not_installed", None),
        ("from not_installed.externals import json", None),
        ("misspelt", None),
        ("[].iteritem()", None),
        ("import shop ¶ shop.twice()", "no plain successor"),
        ("import shop ¶ shop.weigh(1, exact=True)", "names no successor"),
        ("import numpy as np ¶ np.asscalar(*[1])", "no rule rewrites"),
        ("import numpy as np ¶ np.asscalar(  # why ¶     1)", "no rule rewrites"),
        ("import re ¶ re.compile('|'.join(['a', '(?i)b']))", "for a person to say"),
    ],
)
def test_what_is_left_alone(python, code, reason):
    offered, declined = proposals(python, snippet(lines(code)))
    assert not offered
    assert [reason in text for text in declined] == ([True] if reason else [])


@pytest.mark.parametrize(("name", "is_draft"), [("Old", False), ("total", True), ("add", True)])
def test_only_a_stated_move_needs_no_doubt(python, name, is_draft):
    (proposal,), _ = proposals(python, snippet(f"from shop import till\nimport shop\nshop.{name}"))
    assert bool(proposal.doubts) == is_draft


def test_other_uses_are_companions_unless_they_are_guarded_or_expected(python):
    untouched = {
        "guarded": "import sys, numpy\nif sys.version_info < (3,):\n    numpy.int\n",
        "fallback": "import numpy\ntry:\n    numpy.int\nexcept AttributeError:\n    pass\n",
        "own": "from . import numpy\nnumpy.int\n",
        "shadowed": "import numpy\ndef f(numpy):\n    return numpy.int\n",
        "test_it": "import numpy\nassert 1 == numpy.int(1)\n",
        "setup": "import numpy\nnumpy.int\n",
    }
    source = snippet(
        "import numpy as np\nnp.float(np.pi)\nnp.int, np.bool\n",
        base="import numpy as np\n",
        indirect="from base import np\nnp.str(np.pi)\n",
        **untouched,
    )

    (proposal,), _ = proposals(python, source)

    roles = [(edit.path, edit.text, edit.role) for edit in proposal.edits]
    assert roles == [
        (APP, "float", "cure"),
        (APP, "int", "companion"),
        ("indirect.py", "str", "companion"),
    ]
    assert "`guarded.py:3`, `fallback.py:3`" in " ".join(proposal.notes)
    assert "assertion: `test_it.py:2`" in " ".join(proposal.notes)


@pytest.mark.parametrize(
    ("other", "paths"),
    [("", [APP, "walk.py"]), ("class Tree:\n    def getchildren(self): pass\n", [APP])],
)
def test_a_method_is_mended_elsewhere_only_if_the_repository_has_none(python, other, paths):
    code = "from xml.etree.ElementTree import XML\nXML('<a/>').getchildren()\n"
    source = snippet(code, walk="def f(node):\n    return node.getchildren()\n", tree=other)
    assert [edit.path for edit in proposals(python, source)[0][0].edits] == paths


def test_a_python_2_classifier_keeps_the_old_import_as_a_fallback(python):
    source = snippet("from fractions import gcd\n", setup="'Programming Language :: Python :: 2.7'")
    assert "except ImportError:\n    from fractions" in repaired(python, source)[0][APP].text


def test_an_import_that_is_silently_lost_is_mended_too(python):
    tried = "try:\n    from collections import Set\nexcept ImportError:\n    pass\n"
    source, _ = repaired(python, snippet("from collections import Sized\n", tried=tried))
    assert source["tried.py"].text == tried.replace("collections", "collections.abc")


def test_a_companion_never_takes_a_literal_from_a_test(python):
    code = "import json\njson.loads('1', encoding='ascii')\n"
    (proposal,), _ = proposals(python, snippet(code, test_it=code))
    assert [edit.path for edit in proposal.edits] == [APP]
    assert "would lose a literal: `test_it.py`" in proposal.notes[-1]


def test_a_rewrite_that_drops_an_older_release_says_so(python):
    code = "import numpy as np\nnp.__version__\nnp.percentile([1], 5, interpolation='lower')\n"
    (proposal,), _ = proposals(python, snippet(code))
    assert proposal.doubts == (
        "The new form needs NumPy 1.22, and `app.py` supports older releases.",
    )


@pytest.mark.parametrize(
    ("before", "after", "doubts"),
    [
        ("x, _ = torch.solve(b, a)", "x = torch.linalg.solve(a, b)", 0),
        (
            "x, lu = torch.solve(b, a)",
            "x = torch.linalg.solve(a, b) ¶ lu = torch.linalg.lu_factor(a).LU",
            0,
        ),
        (
            "a, lu = torch.solve(b, a.t())",
            "a, lu = torch.linalg.solve(a.t(), b), torch.linalg.lu_factor(a.t()).LU",
            1,
        ),
        (
            "f(torch.solve(b, a))",
            "f((torch.linalg.solve(a, b), torch.linalg.lu_factor(a).LU))",
            1,
        ),
    ],
)
def test_only_the_items_that_are_taken_are_computed(python, before, after, doubts):
    source = snippet(f"import torch\n{before}\n")
    frame = Frame(path=APP, line=2, function="<module>")
    raised = Raised(type="RuntimeError", message="is now removed. `torch.solve`", frames=(frame,))
    failure = Failure(test=APP, phase="call", chain=(raised,), signature="")

    (proposal,), _ = proposals(python, source, failure)

    assert source.after(proposal.edits)[APP].text == lines(f"import torch ¶ {after}")
    assert len(proposal.doubts) == doubts


def test_a_loosened_default_stays_at_the_call_that_failed(python):
    source = snippet("import yaml\nyaml.load('1')\n", other="import yaml\nyaml.load('2')\n")
    offered, _ = proposals(python, source)
    assert [(len(p.edits), p.fallback) for p in offered] == [(2, False), (1, True), (1, True)]
    assert all(proposal.doubts for proposal in offered)
    assert "since no run showed it to fail: `other.py:2`" in offered[1].notes[-1]


def test_an_import_whose_fallback_fails_inside_is_left_alone():
    compat = "try:\n    from collections import Chainmap\nexcept ImportError:\n    import chain\n"
    source = snippet(compat, chain="from collections import Mapping\n")
    tried = Frame(path=APP, line=2, function="<module>", in_repository=True)
    inside = Frame(path="chain.py", line=1, function="<module>", in_repository=True)
    chain = [
        Raised(type="ImportError", message=f"cannot import name {name!r}", frames=(frame,))
        for name, frame in (("Mapping", inside), ("Chainmap", tried))
    ]
    failure = Failure(test=APP, phase="call", chain=chain, signature="")
    assert [each.place for each in errors_behind(failure, source)] == ["chain.py:1", "app.py:2"]


def test_a_library_that_is_the_fallback_for_another_is_followed(python):
    code = "try:\n    from ruamel import yaml\nexcept ImportError:\n    import yaml\n"
    after, _ = repaired(python, snippet(f"{code}yaml.load('a: 1')\n"))
    assert "safe_load" in after[APP].text


def test_a_removed_function_that_is_passed_on_is_mended_too(python):
    code = "import numpy as np\nfrom functools import partial\nnp.in1d([1], [1])\n"
    code += "result = partial(np.in1d, invert=True)([[1], [2]], [2]).tolist()\n"
    after, steps = repaired(python, snippet(code))
    assert len(steps) == 1 and python.run(after[APP].text)["value"] == "[True, False]"


@pytest.mark.parametrize(("loader", "new"), [("", "full_load"), ("yaml.SafeLoader", "safe_load")])
def test_yaml_is_not_loaded_in_a_way_that_loses_the_projects_tags(python, loader, new):
    tags = f"import yaml\nyaml.add_constructor('!env', print, {loader})\n"
    after, _ = repaired(python, snippet("import yaml\nyaml.load('a: 1')\n", tags=tags))
    assert new in after[APP].text
