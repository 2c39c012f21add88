"""A tiny repository with the layout and conventions of TensorRT-LLM, and none of its code."""

LISTS = "tests/integration/test_lists"
WAIVES = f"{LISTS}/waives.txt"
UNIT, ACCURACY = "unittest/_torch/test_cache.py", "accuracy/test_scores.py"

# Both roots add these options, so one pytest cannot load both.
CONFTEST = """
    def pytest_addoption(parser):
        parser.addoption("--test-prefix")
        parser.addoption("--waives-file")
"""
FILES = {
    ".gitignore": "tensorrt_llm/bindings.*\n",
    "scripts/build_wheel.py": """
        open("tensorrt_llm/bindings.py", "w").write("ORIGIN = 'built'")
    """,
    "setup.py": """
        import os, shutil
        built = os.path.join(os.environ["TRTLLM_PRECOMPILED_LOCATION"], "tensorrt_llm/bindings.py")
        shutil.copy(built, "tensorrt_llm")
    """,
    "tensorrt_llm/__init__.py": "from . import bindings\n",
    "tensorrt_llm/cache.py": """
        from collections import Mapping


        def is_table(value):
            return isinstance(value, Mapping)
    """,
    "tests/unittest/pytest.ini": "[pytest]\n",
    "tests/unittest/conftest.py": CONFTEST,
    f"tests/{UNIT}": """
        def test_table():
            from tensorrt_llm.cache import is_table

            assert is_table({})

        def test_blocks():
            pass
    """,
    "tests/unittest/_torch/multi_gpu/test_ranks.py": "def test_ranks():\n    assert 1 == 8\n",
    "tests/integration/defs/pytest.ini": "[pytest]\n",
    "tests/integration/defs/__init__.py": "",
    "tests/integration/defs/conftest.py": CONFTEST,
    "tests/integration/defs/test_unittests.py": "def test_unittests_v2(case):\n    assert False\n",
    f"tests/integration/defs/{ACCURACY}": """
        import os
        from pathlib import Path

        import pytest

        @pytest.mark.parametrize("model", ["small", "small_fp8"])
        def test_score(model):
            assert Path(os.environ["LLM_MODELS_ROOT"], model).read_text() == "good"
    """,
    f"{LISTS}/test-db/l0_cpu.yml": f"""
        version: 0.0.1
        l0_cpu:
        - condition:
            ranges:
              system_gpu_count: {{gte: 0, lte: 0}}
            terms: {{stage: pre_merge, backend: generic}}
          tests:
          - unittest/_torch --ignore=unittest/_torch/multi_gpu
          - {ACCURACY}::test_score[small]
          - {ACCURACY}::test_score[small_fp8]
    """,
    WAIVES: f"""
        full:DGX_H100/{ACCURACY}::test_score[small_fp8] SKIP (https://nvbugs/5000001)
        unittest/_torch/multi_gpu --ignore=unittest/_torch/multi_gpu/x.py SKIP (slow)
        {UNIT}::test_table SKIP (https://github.com/Acme/Project/issues/1)
    """,
}
