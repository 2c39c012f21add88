"""The environment of a run. It starts empty, so no secret of the worker's can be in it."""

import os
from collections.abc import Sequence

from workers.runner.gpus import Gpu
from workers.runner.sandbox.interpreter import Interpreter
from workers.runner.sandbox.libraries import HOMES
from workers.runner.sandbox.sandbox import SandboxPaths

_INHERITED = ("LD_LIBRARY_PATH", *HOMES, "TZ", "OMP_NUM_THREADS")
_JIT_CACHES = {
    "TRITON_CACHE_DIR": "triton",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "CUDA_CACHE_PATH": "cuda",
}
# Unless it is told, Open MPI refuses root, more ranks than cores, and a machine without ssh.
_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_plm_rsh_agent": "false",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def base_variables(
    interpreter: Interpreter, view: SandboxPaths, gpus: Sequence[Gpu]
) -> dict[str, str]:
    path = [str(interpreter.executable.parent), os.environ.get("PATH", os.defpath)]
    user_base = {"PYTHONUSERBASE": str(interpreter.user_base)} if interpreter.user_base else {}
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{name: str(view.caches / folder) for name, folder in _JIT_CACHES.items()},
        **_MPI,
        **user_base,
        "PATH": os.pathsep.join(path),
        "HOME": str(view.tmp / "home"),
        "TMPDIR": str(view.tmp),
        "USER": "repair-bot",
        "LANG": "C.UTF-8",
        # Idle OpenMP threads spin, which slows trials that share the cores many times over.
        "OMP_WAIT_POLICY": "PASSIVE",
        "PYTHONPATH": str(view.guest),
        "GIT_CEILING_DIRECTORIES": str(view.root.parent),
        "CUDA_VISIBLE_DEVICES": ",".join(gpu.uuid for gpu in gpus),
    }
