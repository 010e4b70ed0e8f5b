"""Many small machines, on the command line and in pytest."""

from growth_cases import case, command, write
from growth_cases.models import HEAD, IN_RANGE, LEVEL, STEP, invariant, machine

REPORTS = "--junit=junit.xml", "--html=page.html", "--report=report.json"


def small(n: int, most: int = 5) -> str:
    return machine(LEVEL, STEP, IN_RANGE, invariant("own", f"self.level != {most + n}"), name=f"Model{n}")


def pytest(label: str, tests: int, code: int = 0) -> None:
    said = command(label, "-q", "--tb=no", "-p", "no:cacheprovider", "proofs", module="pytest", code=code)
    assert f"{tests} {'failed' if code else 'passed'}" in said, said


def through_programs(machines: int) -> None:
    command("`geeg prove`, with three reports", "prove", "proofs", "--jobs=1", *REPORTS)
    pytest("pytest", machines)


@case(10, "machines in a file")
def machines(size: int) -> None:
    write("proofs/many.py", HEAD + "".join(map(small, range(size))))
    through_programs(size)


@case(10, "files in a folder")
def files(size: int) -> None:
    for n in range(size):
        write(f"proofs/model{n}.py", HEAD + small(n))
    through_programs(size)


@case(10, "saved traces")
def traces(size: int) -> None:
    for n in range(size):
        write(f"models/model{n}.py", HEAD + small(n, most=3 - n))
    command("`geeg explore --traces`", "explore", "models", "--traces=proofs", *REPORTS, code=1)
    command("`geeg replay`", "replay", "proofs", code=1)
    pytest("pytest", size, code=1)
