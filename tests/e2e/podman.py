"""Builds images with podman. Their base comes from debootstrap, as no registry may be in reach."""

import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

from tests.tools import absent, program

BASE, SERVERS = "localhost/repair-bot-test-base", "localhost/repair-bot-test-servers"
# What works on a machine with no systemd and low limits.
CONFIGURATION = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
log_driver = "k8s-file"
init_path = "/usr/bin/catatonit"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_backend = "netavark"
"""
# In place of the official images of Redis and PostgreSQL.
SERVERS_FILE = f"""
FROM {BASE}
RUN mkdir -p /etc/postgresql-common \\
    && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \\
    && apt-get update && apt-get install -y --no-install-recommends postgresql-15 </dev/null \\
    && install -d -o postgres /var/lib/postgresql/data && chmod 700 /var/lib/postgresql/data
ENV PATH=/usr/lib/postgresql/15/bin:/usr/bin PGDATA=/var/lib/postgresql/data
USER postgres
WORKDIR /tmp
"""
START_POSTGRES = """
echo "$$POSTGRES_PASSWORD" > password
initdb --no-sync --encoding UTF8 --username "$$POSTGRES_USER" --pwfile password
echo 'host all all all scram-sha-256' >> "$$PGDATA/pg_hba.conf"
echo "CREATE DATABASE $$POSTGRES_USER" | postgres --single postgres
exec postgres -h '*'
"""


class Podman:
    def __init__(self, folder):
        how = "apt-get install podman runc catatonit netavark aardvark-dns debootstrap"
        for name in ("podman", "runc", "catatonit", "debootstrap"):
            program(name, how)
        if os.getuid() != 0:
            absent("podman for root", "run this test as root")
        (folder / "containers.conf").write_text(CONFIGURATION)
        self.env = {"PATH": os.environ["PATH"], "CONTAINERS_CONF": str(folder / "containers.conf")}

    def run(self, *words, **how):
        return subprocess.run(words, env=self.env, capture_output=True, text=True, **how)

    def __call__(self, *words, **how):
        done = self.run("podman", *words, **how)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout.strip()

    def build(self, tag, context, *options):
        self("build", "--layers", "--network=host", "--tag", tag, *options, context)

    def make_base_images(self):
        """They are kept for the next run."""
        if self.run("podman", "image", "exists", BASE).returncode:
            with tempfile.TemporaryDirectory() as folder:
                root, packages = Path(folder, "root"), "--include=python3,python3-pip,redis-server"
                command = ["debootstrap", "--variant=minbase", packages, "bookworm", root]
                subprocess.run(command, check=True, capture_output=True)
                self.import_base(root)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Dockerfile").write_text(SERVERS_FILE)
            self.build(SERVERS, folder)

    def import_base(self, root):
        # pip must trust what this machine trusts, and apt rewrites the usual file.
        shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/trusted.pem")
        with subprocess.Popen(["tar", "-cC", root, "."], stdout=subprocess.PIPE) as tar:
            self("import", "--change=ENV PIP_CERT=/etc/trusted.pem", "-", BASE, stdin=tar.stdout)
