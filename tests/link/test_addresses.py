"""What an address can say, and that its password stays out of sight."""

import traceback

import pytest

from geeg.core.runtime.amqp import Address, BrokerError


def test_an_address_has_several_brokers_and_escapes():
    address = Address.parse(" amqps://caf%C3%A9:s%40cret@a.example,10.0.0.2:1,[::1]:2/a%2Fb?cacertfile=/ca.pem\r\n")
    assert (address.organisation, address.password, address.vhost, address.tls) == ("café", "s@cret", "a/b", True)
    assert address.hosts == (("a.example", 5671), ("10.0.0.2", 1), ("::1", 2))
    assert Address.parse(address.with_password()) == address
    assert "cret" not in f"{address} {address!r}"


@pytest.mark.parametrize("ending", ["", "/", "/%2F"])
def test_the_defaults_are_those_of_amqp(ending):
    address = Address.parse(f"amqp://tax@broker{ending}", password="given")
    assert (address.hosts, address.vhost, address.password) == ((("broker", 5672),), "/", "given")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("http://tax:secret@broker", "write amqp://"),
        ("amqp://tax:secret", "needs an organisation and a password"),
        ("amqp://tax:12/secret@broker", "percent-encoded"),
        ("amqp://tax:a@secret/b@broker", "percent-encoded"),
        ("amqp://tax:a?secret@broker", "percent-encoded"),
        ("amqp://tax:secret#@broker", "percent-encoded"),
        ("amqp://tax:secret@broker:99999", "host:port"),
        ("amqp://tax:secret@broker,", "host:port"),
        ("amqp://tax:secret@a..b", "host:port"),
        ("amqp://tax:x@broker?secret=1", "its options"),
        ("amqps://tax:secret@broker?verify=verify_none", "its options"),
        ("amqp://tax:secret@broker?cacertfile=ca.pem", "amqps://"),
        ("amqps://tax:secret@broker?keyfile=tax.key", "needs a certfile"),
        ("amqp://tax:secret@broker?heartbeat=0", "heartbeat"),
        ("amqp://t%0Aax:secret@broker", "printable"),
        (f"amqp://{'é' * 101}:secret@broker", "200 bytes"),
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(text, words):
    with pytest.raises(BrokerError, match=words) as caught:
        Address.parse(text)
    assert "secret" not in "".join(traceback.format_exception(caught.value))
