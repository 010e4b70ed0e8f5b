"""A private RabbitMQ on loopback, of one node or a cluster, for tests and benchmarks."""

import datetime
import io
import os
import random
import secrets
import shlex
import socket
import subprocess
import tempfile
import time
import warnings
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

import pika
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from geeg import provisioning
from geeg.core.runtime.amqp.address import Address, Host
from geeg.core.runtime.amqp.queues import inbox_of

BIN = Path(os.environ.get("GEEG_RABBITMQ_BIN", "/usr/lib/rabbitmq/bin"))
"""Where the scripts themselves are. The wrappers on the PATH change user."""

ABSENT = None if (BIN / "rabbitmq-server").exists() else f"there is no rabbitmq-server in {BIN}"
VHOST = "geeg"
_given_out = set()


def free_port():
    """One below the range from which connections get theirs, so that it stays free while its node is down."""
    while True:
        port = random.SystemRandom().randrange(10_000, 25_000)
        with socket.socket() as trial:
            try:
                trial.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _given_out:
            _given_out.add(port)
            return port


def write_certificate(folder, name):
    """A self-signed certificate for `localhost` alone, in name.pem, with its key in name.key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(
        subject, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    (folder / f"{name}.pem").write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / f"{name}.pem"


class Node:
    def __init__(self, rabbit, index):
        self.name, self.port, self.tls_port = f"r{index}@localhost", free_port(), free_port()
        self.folder, self._rabbit, self._process = rabbit.folder / f"r{index}", rabbit, None
        self.folder.mkdir()
        settings = {
            "listeners.tcp.1": f"127.0.0.1:{self.port}",
            "listeners.ssl.1": f"127.0.0.1:{self.tls_port}",
            "ssl_options.certfile": rabbit.certificate,
            "ssl_options.keyfile": rabbit.certificate.with_suffix(".key"),
            "ssl_options.cacertfile": rabbit.certificate,
            "ssl_options.verify": "verify_peer",  # A client needs no certificate, but one that it shows is checked.
            "ssl_options.fail_if_no_peer_cert": "false",
            "default_vhost": VHOST,
            "default_user": "operator",
            "default_pass": rabbit.operator_password,
        }
        if index:
            settings["cluster_formation.peer_discovery_backend"] = "classic_config"
            settings["cluster_formation.classic_config.nodes.1"] = "r0@localhost"
        (self.folder / "rabbitmq.conf").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
        (self.folder / "plugins").write_text("[].")
        self._environment = {
            **os.environ,
            **rabbit.environment,
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",
            "RABBITMQ_ALLOW_INPUT": "1",  # The script then execs, so the child is the broker.
            "RABBITMQ_NODENAME": self.name,
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(self.folder / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder / "log"),
        }

    def start(self, wait=True):
        if self._process is None:
            with open(self.folder / "output", "ab") as output:
                self._process = subprocess.Popen(
                    [BIN / "rabbitmq-server", "-noinput"],
                    env=self._environment,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
        deadline = time.monotonic() + 180
        while wait and not self.answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{self.name} did not start:\n{(self.folder / 'output').read_text()[-3000:]}")
            time.sleep(0.1)

    def answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port), 5) as connection:
                connection.sendall(b"AMQP\0\0\x09\x01")
                return connection.recv(1) == b"\x01"
        except OSError:
            return False

    def kill(self):
        if self._process is not None:
            time.sleep(max(0, self._rabbit.settled - time.monotonic()))
            self._process.kill()
            self._process.wait()
            self._process = None


class Rabbit:
    """Use it in a `with` block."""

    def __init__(self, size=1):
        self._size, self._known, self.operator_password = size, {}, secrets.token_hex(8)
        self.settled = 0.0
        """When the newest queues are on disk. A kill waits for that, so that one test cannot break the next one's."""

    def __enter__(self):
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            self.certificate = write_certificate(self.folder, "broker")
            (self.folder / "env.conf").touch()
            (self.folder / ".erlang.cookie").touch(0o600)
            (self.folder / ".erlang.cookie").write_text(secrets.token_hex(16))
            self.environment = {
                "HOME": str(self.folder),
                "ERL_EPMD_PORT": str(free_port()),
                "ERL_EPMD_ADDRESS": "127.0.0.1",
                "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
                "RABBITMQ_CONF_ENV_FILE": str(self.folder / "env.conf"),
            }
            epmd = subprocess.Popen(["epmd", "-address", "127.0.0.1", "-port", self.environment["ERL_EPMD_PORT"]])
            stack.callback(epmd.wait)
            stack.callback(epmd.kill)
            self.nodes = [Node(self, index) for index in range(self._size)]
            for node in self.nodes:
                stack.callback(node.kill)
                node.start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self.settled = 0.0
        self._stack.close()

    @property
    def rabbitmqctl(self):
        """The command, as `geeg broker add --rabbitmqctl` takes it."""
        node = next(node for node in self.nodes if node.answers())
        settings = [f"{name}={value}" for name, value in self.environment.items()]
        return shlex.join(["env", *settings, str(BIN / "rabbitmqctl"), "--node", node.name])

    def ctl(self, *arguments):
        command = [*shlex.split(self.rabbitmqctl), "--quiet", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    @property
    def at(self):
        return f"amqp://{','.join(f'127.0.0.1:{node.port}' for node in self.nodes)}/{VHOST}"

    def addresses(self, *organisations, tls=False):
        """Each one's address, with an empty queue. `geeg broker add` makes those that are new."""
        with self.channel() as channel:
            for name in self._known.keys() & organisations:
                channel.queue_purge(inbox_of(name))
        if new := [name for name in organisations if name not in self._known]:
            into = Path(tempfile.mkdtemp(dir=self.folder))
            options = ["--at", self.at, "--into", str(into), "--rabbitmqctl", self.rabbitmqctl]
            with redirect_stdout(io.StringIO()):
                assert provisioning.main(["add", *options, "--", *new]) == 0
            self.settled = time.monotonic() + 2
            made = [Address.parse(file.read_text()) for file in into.iterdir()]
            self._known |= {address.organisation: address for address in made}
        changes = {}
        if tls:
            hosts = tuple(Host("localhost", node.tls_port) for node in self.nodes)
            changes = {"tls": True, "hosts": hosts, "options": (("cacertfile", str(self.certificate)),)}
        return {name: replace(self._known[name], **changes).with_password() for name in organisations}

    def parameters(self, organisation=None):
        """For pika: as an organisation, or as the operator, who may do anything."""
        password = self._known[organisation].password if organisation else self.operator_password
        credentials = pika.PlainCredentials(organisation or "operator", password)
        node = next(node for node in self.nodes if node.answers())
        return pika.ConnectionParameters("127.0.0.1", node.port, VHOST, credentials)

    @contextmanager
    def channel(self, organisation=None):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            connection = pika.BlockingConnection(self.parameters(organisation))
        with connection:
            channel = connection.channel()
            channel.confirm_delivery()
            yield channel
