"""A fork server: it imports pytest and the dependencies once, and forks a reaper for each run."""

from __future__ import annotations

import gc
import os
import socket
from contextlib import suppress
from functools import partial

from . import fork, reaper
from .preload import Preloader, Unsafe


def main(descriptor: str) -> None:
    gc.disable()  # Imports make next to no garbage, and looking for it is a tenth of their time.
    control = socket.socket(fileno=int(descriptor))
    preloader = Preloader()
    first_variables = dict(os.environ)
    unsafe = None
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as channel:
            spec = reaper.receive(channel)
            try:
                if not unsafe and preloader.load(**spec["preload"]):
                    gc.freeze()
            except Unsafe as reason:
                unsafe = str(reason)
            if unsafe:
                reaper.send(channel, error=unsafe)
            elif "argv" in spec and os.fork() == 0:
                control.close()
                reaper.run_and_reap(channel, spec, partial(fork.run, preloader, first_variables))
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)
