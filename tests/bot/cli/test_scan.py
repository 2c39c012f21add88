import json

import pytest
from typer.testing import CliRunner

from bot.cli.scan import app
from fixers.errors import BadInput

CODE = """\
from shop.limits import MOST

def order(count, extras):
    if count > MOST:
        raise ValueError("trop élevé")
    if count > 99:
        raise ValueError("far too many")
    if count > len(extras):
        raise ValueError("too few extras")
"""


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop").mkdir()
    for name, text in {"__init__": "", "limits": "MOST = 9\n", "orders": CODE}.items():
        (tmp_path / "shop" / f"{name}.py").write_text(text, encoding="utf-8")
    return tmp_path / "shop"


def scan(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False)


@pytest.mark.parametrize("path", [".", "shop", "shop/orders.py"])
def test_only_the_proved_check_is_listed(shop, path):
    (found,) = json.loads(scan(path, "--json").stdout)
    assert (found["path"], found["line"], found["function"]) == ("shop/orders.py", 6, "order")


def test_a_file_saved_on_windows_reads_the_same(shop):
    clean = scan("shop").stdout
    (shop / "orders.py").write_bytes(CODE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert scan("shop").stdout == clean
    assert clean.startswith("shop/orders.py:6: `if count > 99`")


def test_a_file_that_does_not_parse_is_named_and_the_rest_is_read(shop):
    (shop / "old.py").write_text("print 'hello'\n")
    result = scan("shop")
    assert "shop/old.py: skipped" in result.stderr
    assert "orders.py:6" in result.stdout


def test_a_missing_path_is_bad_input(shop):
    with pytest.raises(BadInput, match="shops does not exist"):
        scan("shops")
