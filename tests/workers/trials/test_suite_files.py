import pytest

from fixers.source import Source
from tests.repos import make_repo, project
from tests.workers.repair.scripted import Scripted, repair_with, swap
from workers.git import Repository
from workers.host import Host
from workers.repair.offer import violations
from workers.runner.checkout.pytest_roots import RootSettings
from workers.runner.runner import Runner
from workers.trials.budget import Budget
from workers.trials.harness import Harness
from workers.trials.request import BaseRequest
from workers.trials.suite_files import SuiteFiles

TEST = "from shop import cart\n\n\ndef test_total():\n    assert cart\n"


def test_pytest_says_which_files_are_tests_without_importing_any(tmp_path):
    tests = {
        "checks/check_cart.py": TEST,
        "checks/fakes.py": "",
        "checks/data/cart.json": "",
        "conftest.py": "import os\nos._exit(1)\n",
        "e2e/tox.ini": "[pytest]\npython_files = *_flow.py\npython_functions = should\n",
        "e2e/buy_flow.py": "def should_buy(): ...\n",
        "tests/slow/check_load.py": TEST,
        "polls/tests.py": "class Votes(TestCase):\n    def test_one(self): ...\n",
    }
    product = {
        "pytest.ini": """
            [pytest]
            testpaths = checks shop
            python_files = check_*.py *_test.py
            norecursedirs = trials
            addopts = --doctest-modules -p absent --absent --ignore=shop/old_test.py
        """,
        "shop/__init__.py": "",
        "shop/cart.py": '""">>> 1\n1\n"""\n',
        "shop/old_test.py": TEST,
        "shop/trials/price_test.py": TEST,
        "lab/ab_test.py": TEST,
        "django/test/client.py": "",
        "jinja2/tests.py": "def test_odd(value): ...\n",
    }
    request = BaseRequest(project=project(make_repo(tmp_path, tests | product)))
    with Runner(request.project, Host()) as runner:
        source = Harness(request, runner, Host(), Budget(60)).source
        patched = source.with_files({"checks/new.txt": b"", "django/test/new.py": b""})

        assert set(filter(source.is_test, source.paths)) == set(tests)
        assert patched["checks/new.txt"].is_test
        assert not patched["django/test/new.py"].is_test


@pytest.mark.parametrize(
    ("tests", "product"),
    [
        (["shop/test_cart.py"], ["shop/cart.py", "shop/ab_test.py"]),
        (["shop/test_buying.py"], ["shop/__init__.py", "shop/cart.py"]),
        (["test_cart.py", "tests/data/a.txt", "cpp/tests/a.cpp"], ["shop.py"]),
        (["shop/tests/test_cart.py", "shop/tests/fakes.py"], ["shop/cart.py"]),
        (["shop/testing/tests/test_a.py"], ["shop/__init__.py", "shop/testing/asserts.py"]),
        (["qa/test_cart.py", "qa/fakes.py"], ["src/shop/cart.py"]),
    ],
)
def test_tests_beside_the_product_do_not_make_it_theirs(tests, product):
    source = Source.of({path: TEST if "test_" in path else "" for path in (*tests, *product)})
    suite = SuiteFiles(source, lambda: {".": RootSettings(root=".")})

    assert list(filter(suite.is_test, source.paths)) == tests


def test_the_publisher_accepts_a_patch_to_product_code_that_is_named_like_a_test(
    tmp_path, monkeypatch
):
    files = {
        "pytest.ini": "[pytest]\ntestpaths = tests\n",
        "shop/ab_test.py": "def share(n):\n    return n // 2\n",
        "tests/test_ab.py": "from shop.ab_test import share\ndef test_ab(): assert share(3) > 1\n",
    }
    repo = make_repo(tmp_path, files)
    fixer = Scripted([[swap("shop/ab_test.py", "//", "/")]])
    patch = repair_with(monkeypatch, repo, fixer, tests=("test_ab",)).patch
    stored = patch.model_copy(update={"test_files": None})

    assert violations(Repository(repo), patch) == []
    assert "belongs to the tests" in violations(Repository(repo), stored)[0]
