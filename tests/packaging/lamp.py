"""A small model: `Lamp` is right, and `StuckLamp` is not."""

from geeg import Machine, Sort, action, invariant


class Room(Sort): ...


class Lamp(Machine):
    lit: set[Room]

    @action
    def move(self, room: Room) -> None:
        self.lit = {room}

    @invariant
    def one_room_at_a_time(self) -> bool:
        return len(self.lit) <= 1


class StuckLamp(Lamp):
    @action
    def move(self, room: Room) -> None:
        self.lit.add(room)
