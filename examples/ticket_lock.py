"""Threads take numbered tickets, and enter when their number is called (Mellor-Crummey and Scott, 1991)."""

from typing import Annotated

from geeg import Explore, Machine, Sort, action, invariant, reachable, require


class Thread(Sort): ...


Ticket = Annotated[int, Explore(0, 6)]  # A search stops at 6. The proof covers every integer.


class TicketLock(Machine):
    next_ticket: Ticket = 0
    now_serving: Ticket = 0
    tickets: dict[Thread, Ticket]
    inside: set[Thread]

    @action
    def take_ticket(self, thread: Thread) -> None:
        require(thread not in self.tickets)
        self.tickets[thread] = self.next_ticket
        self.next_ticket += 1

    @action
    def enter(self, thread: Thread) -> None:
        require(self.is_called(thread) and thread not in self.inside)
        self.inside.add(thread)

    @action
    def leave(self, thread: Thread) -> None:
        require(thread in self.inside)
        self.inside.remove(thread)
        del self.tickets[thread]
        self.now_serving += 1

    def is_called(self, thread: Thread) -> bool:
        return thread in self.tickets and self.tickets[thread] == self.now_serving

    @invariant
    def mutual_exclusion(self) -> bool:
        return len(self.inside) <= 1

    @reachable
    def a_second_turn_is_taken(self, thread: Thread) -> bool:
        return thread in self.inside and self.now_serving > 0

    # Why it holds: one number is called at a time, and no number is handed out twice.

    @invariant
    def only_the_called_are_inside(self) -> bool:
        return all(self.is_called(thread) for thread in self.inside)

    @invariant
    def tickets_differ(self) -> bool:
        return all(a == b for a in self.tickets for b in self.tickets if self.tickets[a] == self.tickets[b])

    @invariant
    def the_next_ticket_is_new(self) -> bool:
        return all(ticket < self.next_ticket for ticket in self.tickets.values())
