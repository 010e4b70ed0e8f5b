"""Write-back caches that snoop on a bus (the MSI protocol), and the single memory that they implement."""

from geeg import Machine, Refinement, Sort, action, invariant, require, view


class Core(Sort, size=2): ...


class Address(Sort, size=2): ...


class Word(Sort, size=2): ...


class Memory(Machine):
    """What must happen: a read gives the last word written, by any core."""

    cells: dict[Address, Word]

    def __init__(self, blank: Word) -> None:
        self.cells = {address: blank for address in Address}

    @action
    def read(self, core: Core, address: Address) -> Word:
        return self.cells[address]

    @action
    def write(self, core: Core, address: Address, word: Word) -> None:
        self.cells[address] = word


class Caches(Machine):
    """How it happens: a core reads any line in its cache, and writes only one that it owns."""

    ram: dict[Address, Word]
    lines: dict[Core, dict[Address, Word]]
    owner: dict[Address, Core]

    def __init__(self, blank: Word) -> None:
        self.ram = {address: blank for address in Address}
        self.lines = {core: {} for core in Core}

    def write_back(self, address: Address) -> None:
        if address in self.owner:
            owner = self.owner.pop(address)
            self.ram[address] = self.lines[owner][address]

    @action
    def read(self, core: Core, address: Address) -> Word:
        require(address in self.lines[core])
        return self.lines[core][address]

    @action
    def write(self, core: Core, address: Address, word: Word) -> None:
        require(self.owner.get(address) == core)
        self.lines[core][address] = word

    @action
    def fetch(self, core: Core, address: Address) -> None:
        require(address not in self.lines[core])
        self.write_back(address)
        self.lines[core][address] = self.ram[address]

    @action
    def acquire(self, core: Core, address: Address) -> None:
        require(address in self.lines[core] and address not in self.owner)
        for other in Core:
            if other != core:
                self.lines[other].pop(address, None)
        self.owner[address] = core

    @action
    def evict(self, core: Core, address: Address) -> None:
        require(address in self.lines[core])
        self.write_back(address)
        del self.lines[core][address]

    @invariant
    def an_owner_has_the_only_copy(self, core: Core, address: Address) -> bool:
        return address not in self.owner or (address in self.lines[core]) == (self.owner[address] == core)


class CachesAreCoherent(Refinement[Memory, Caches]):
    """`read` and `write` pair up by name, and traffic on the bus is not seen from above."""

    @view
    def cells(self) -> dict[Address, Word]:
        ram, lines, owner = self.concrete.ram, self.concrete.lines, self.concrete.owner
        return {address: lines[owner[address]][address] if address in owner else ram[address] for address in Address}
