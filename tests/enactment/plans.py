"""Small plans, written as components, for the tests of enactment."""

from geeg.extensions.workflows import (
    CALL,
    END,
    REPLY,
    Component,
    Entry,
    Plan,
    Template,
    Token,
    computation,
    pack,
    unpack,
)


def component(name, inputs, outputs, computation="forward", parameters=None, role="", **more):
    inputs = inputs.split() if isinstance(inputs, str) else inputs
    templates = tuple(Template(each) if isinstance(each, str) else each for each in inputs)
    return Component(name, templates, tuple(outputs.split()), computation, pack(parameters), role, **more)


def call(partner, source, target, operation="ask"):
    return component(partner, source, target, CALL, {"partner": partner, "operation": operation}, partner)


def plan(*components, name="p", entries=()):
    return Plan(name, components, tuple(entries) or (Entry("go", "start"),))


def giving(name):
    """Registers a computation that gives every output one token, made from the parameters, the time and the inputs."""

    def register(function):
        @computation(name)
        def prepare(component):
            parameters = unpack(component.parameters)
            return lambda tokens, now: [function(parameters, now, *tokens)] * len(component.outputs)

    return register


@giving("test.add")
def _(parameters, now, *tokens):
    return Token(tokens[0].instance, data=pack(sum(unpack(each.data) for each in tokens) + parameters["plus"]))


@giving("test.constant")
def _(parameters, now, *tokens):
    return Token(tokens[0].instance, data=pack(parameters))


@giving("test.delay")
def _(parameters, now, token):
    return Token(token.instance, data=token.data, due=now + parameters)


@giving("test.key")
def _(parameters, now, token):
    return Token(token.instance, data=token.data, keys=(f"key {unpack(token.data)}",))


@giving("test.invert")
def _(parameters, now, token):
    return Token(token.instance, data=pack(60 // unpack(token.data)))


FINISH = f"{REPLY} {END}"

DIAMOND = plan(
    component("split", "start", "a b"),
    call("left", "a", "c"),
    call("right", "b", "d"),
    component("sum", "c d", FINISH, "test.add", {"plus": 0}, role="adder"),
)
PARTNERS = {"left": lambda operation, value: value + 1, "right": lambda operation, value: value * 10}
