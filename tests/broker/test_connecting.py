"""The first connection: TLS, clear refusals, and no password in any error or log."""

import logging
import traceback
from dataclasses import replace

import pytest
from linking import Process, until
from rabbit import free_port, write_certificate

from geeg.core.runtime.amqp import Address, BrokerError
from geeg.core.runtime.amqp.address import Host


@pytest.fixture
def secure(broker, caplog):
    caplog.set_level(logging.DEBUG)
    address = Address.parse(broker.addresses("tax", "firm", tls=True)["tax"])
    yield address
    said = "\n".join(logging.Formatter().format(record) for record in caplog.get_records("call"))
    assert address.password not in said


async def refusal(address, patience=20):
    with pytest.raises(BrokerError) as caught:
        await Process(address.with_password(), patience=patience).__aenter__()
    assert address.password not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


async def test_tls_carries_payloads(broker, secure, caplog):
    async with Process(secure.with_password()) as tax, Process(broker.addresses("firm")["firm"]) as firm:
        tax.send("firm", bytes(1_000_000))
        await until(lambda: firm.file.received["tax"] == [bytes(1_000_000)])
    assert any(record.name.startswith("pika") and record.levelno == logging.DEBUG for record in caplog.records)


async def test_a_certificate_for_another_name_is_refused(secure):
    by_number = replace(secure, hosts=(Host("127.0.0.1", secure.hosts[0].port),))
    assert "certificate is not trusted: IP address mismatch" in await refusal(by_number)


async def test_a_certificate_from_another_authority_is_refused(secure, tmp_path):
    stranger = (("cacertfile", str(write_certificate(tmp_path, "stranger"))),)
    for options in (), stranger:
        assert "certificate is not trusted: self" in await refusal(replace(secure, options=options))


async def test_a_client_certificate_is_shown_to_the_broker(secure, tmp_path):
    file = write_certificate(tmp_path, "stranger")
    options = (*secure.options, ("certfile", str(file)), ("keyfile", str(file.with_suffix(".key"))))
    assert "it refuses the TLS connection" in await refusal(replace(secure, options=options))


async def test_tls_to_a_plain_port_is_refused(broker, secure):
    plain = replace(secure, hosts=(Host("localhost", broker.nodes[0].port),))
    assert "it refuses the TLS connection" in await refusal(plain)


async def test_a_missing_certificate_file_is_named(secure):
    assert "cannot read the cacertfile" in await refusal(replace(secure, options=(("cacertfile", "absent.pem"),)))


async def test_a_wrong_password_or_vhost_is_refused(secure):
    assert "refuses this organisation and password" in await refusal(replace(secure, password=secure.password + "x"))
    assert "vhost other not found" in await refusal(replace(secure, vhost="other"))


async def test_a_missing_permission_is_refused(broker, secure):
    address = Address.parse(broker.addresses("barred")["barred"])
    broker.ctl("set_permissions", "-p", "geeg", "barred", ".*", ".*", "^$")
    assert "access to queue 'geeg.inbox.barred'" in await refusal(address)


async def test_a_broker_that_is_not_there_is_given_up_on(secure):
    nowhere = Host("127.0.0.1", free_port())
    assert f"within 0.5 s ({nowhere}: " in await refusal(replace(secure, hosts=(nowhere,)), patience=0.5)


async def test_the_next_broker_is_tried(secure):
    hosts = (Host("127.0.0.1", free_port()), *secure.hosts)
    async with Process(replace(secure, hosts=hosts).with_password()) as tax:
        assert tax.links.connected
