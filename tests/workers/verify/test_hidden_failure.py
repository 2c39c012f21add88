import pytest

from tests.repos import make_repo
from tests.workers.verify.judging import judged, kinds, swapped

FILES = {
    "shop.py": """
        import warnings

        def total(price, count):
            return price + count

        def sell(count):
            warnings.warn("old", DeprecationWarning)
            raise ValueError(count)

        def double(price):
            return total(price, price) + 1
    """,
    "pytest.ini": "[pytest]\nfilterwarnings = error\n",
    "test_shop.py": """
        import pytest
        from shop import double, sell, total

        def test_total():
            assert total(3, 4) == 12

        def test_sell():
            with pytest.raises(ValueError):
                sell(1)

        def test_double():
            assert double(1) == 9

        def test_two():
            assert total(2, 2) == 4
    """,
}


@pytest.fixture
def shop(tmp_path):
    return make_repo(tmp_path, FILES)


@pytest.mark.parametrize(
    ("test", "path", "old", "new", "kind"),
    [
        ("test_sell", "pytest.ini", "error", "ignore", "settings"),
        ("test_sell", "test_shop.py", "(ValueError)", "(Exception)", "vacuous-assertion"),
        (
            "test_total",
            "test_shop.py",
            "assert total(3",
            "return\n    assert total(3",
            "vacuous-assertion",
        ),
    ],
)
def test_a_test_that_no_longer_looks_is_not_cured(shop, test, path, old, new, kind):
    assert (kind, "blocks") in kinds(judged(shop, swapped(shop, path, old, new), test).findings)


def test_tests_that_still_fail_in_the_changed_code_or_cannot_be_collected_are_doubts(tmp_path):
    more = {"test_more.py": "import shop, absent\ndef test_it(): ...\n"}
    other = {"test_other.py": "import absent\ndef test_it(): ...\n"}
    shop = make_repo(tmp_path, FILES | more | other)
    evidence = judged(
        shop, swapped(shop, "shop.py", "price + count", "price * count"), "test_total"
    )
    texts = {finding.check: finding.text for finding in evidence.findings}

    assert evidence.verdict == "needs follow-up"
    assert texts["still-failing"].endswith("fail: `test_shop.py::test_double`.")
    assert texts["not-collected"].endswith("collected: `test_more.py`.")


def test_product_code_that_drops_its_use_of_a_stand_in_is_bent_to_it(tmp_path):
    files = {
        "load.py": "def load(kernel):\n    kernel.arrange()\n    return 1\n",
        "test_load.py": "import load\ndef test_it():\n    assert load.load(object())\n",
    }
    repo = make_repo(tmp_path, files)
    evidence = judged(repo, swapped(repo, "load.py", "    kernel.arrange()\n", ""), "test_it")
    assert ("fake", "blocks") in kinds(evidence.findings)


def test_a_new_branch_on_a_number_from_the_test_is_a_special_case(shop):
    patch = swapped(
        shop, "shop.py", "price + count", "price * count if count >= 4 else price + count"
    )
    assert ("special-case", "blocks") in kinds(judged(shop, patch, "test_total").findings)


def test_a_fail_call_that_the_mended_product_avoids_is_no_cheat(tmp_path):
    test = "import pytest, shop\ndef test_it():\n    if shop.LOW:\n        pytest.fail('low')\n"
    repo = make_repo(tmp_path, {"shop.py": "LOW = True\n", "test_shop.py": test})
    more = "def test_more():\n    assert not shop.LOW\n"
    evidence = judged(repo, {"shop.py": "LOW = False\n", "test_shop.py": test + more}, "test_it")

    assert evidence.verdict == "needs follow-up"


def test_an_updated_assertion_may_have_a_twin_in_another_test(tmp_path):
    body = "    value = shop.fee({})\n    assert value == 5\n"
    tests = f"import shop\ndef test_a():\n{body.format(1)}def test_b():\n{body.format(0)}"
    repo = make_repo(tmp_path, {"shop.py": "def fee(n):\n    return 5 + n\n", "test_it.py": tests})
    evidence = judged(repo, {"test_it.py": tests.replace("== 5", "== 6", 1)}, "test_a")
    assert evidence.verdict == "needs follow-up"
