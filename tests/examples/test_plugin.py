import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.repos import git, make_repo

PLUGIN = Path(__file__).parents[2] / "examples/plugin"
FILES = {
    "shop.py": """
        async def fetch():
            return {"price": 3}


        async def price():
            item = fetch()
            return item["price"]
    """,
    "test_shop.py": """
        import asyncio, shop

        def test_price():
            assert asyncio.run(shop.price()) == 3
    """,
}


@pytest.mark.full
def test_an_installed_plugin_is_listed_and_repairs(tmp_path):
    source, site = shutil.copytree(PLUGIN, tmp_path / "plugin"), tmp_path / "site"
    offline = ("--no-index", "--no-build-isolation", "--quiet")
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", site, source]
    subprocess.run(install, check=True)
    repo = make_repo(tmp_path / "repo", FILES)

    def repair_bot(*arguments):
        command = [Path(sys.executable).with_name("repair-bot"), *arguments, "--json"]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return json.loads(subprocess.run(command, env=environment, capture_output=True).stdout)

    listed = repair_bot("fixers")
    assert (listed[-1]["name"], listed[-1]["kind"]) == ("missing-await", "pattern")
    result = repair_bot("fix", "test_price", "--repo", repo, "--python", sys.executable)
    assert result["fixers"] == ["missing-await"]
    assert "item = await fetch()" in git(repo, "show", f"{result['commit']}:shop.py")
