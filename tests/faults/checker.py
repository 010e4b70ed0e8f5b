"""Judges the members' diaries, which say what each application was told, and when. A diary has these events:

- `["start"]`: a new process;
- `["got", channel, origin, number, id]`;
- `["acking", count]`, before `ack` is called on the rest of this process's first so many messages;
- `["acked", count]`, after those calls have returned;
- `["wrong", text]`: a bounce, a flag or a damaged body.
"""

from collections import Counter, defaultdict
from itertools import combinations

from faults.cast import STREAMS


class Checker:
    def __init__(self):
        self.faults, self.tally = [], Counter()
        self.done = Counter()
        """For each stream, how many messages have had `ack` called."""
        self._next = Counter()
        self._ids, self._acking, self._acked = {}, set(), set()
        self._orders = defaultdict(list)
        self._in_hand, self._latest, self._marks = {}, {}, {}

    def read(self, member, event):
        kind, *details = event
        self.tally[kind] += 1
        if handle := getattr(self, f"_on_{kind}", None):
            handle(member, *details)

    def _on_start(self, member):
        self._in_hand[member], self._latest[member], self._marks[member] = [], {}, Counter()

    def _on_got(self, member, channel, origin, number, id):
        stream = member, channel, origin
        what, latest = f"{member} got {origin}'s {number} on {channel}", self._latest[member].get(stream, -1)
        if stream not in STREAMS:
            self.faults.append(f"misdelivered: {what}")
        elif (stream, number) in self._acked:
            self.faults.append(f"repeated: {what} after its acknowledgement")
        elif self._ids.setdefault((channel, origin, number), id) != id:
            self.faults.append(f"repeated: {what} under a second id")
        elif number == latest:
            self.faults.append(f"repeated: {what} twice in one process")
        elif number < latest or number > self._next[stream]:
            self.faults.append(f"reordered: {what} after {latest if number < latest else self._next[stream] - 1}")
        if number >= self._next[stream]:
            self._next[stream] = number + 1
            self._orders[member, channel].append((origin, number))
        else:
            self.tally["again"] += 1
        self._latest[member][stream] = number
        self._in_hand[member].append((stream, number))

    def _on_acking(self, member, count):
        for stream, number in self._newly(member, "acking", count):
            self.done[stream] += (stream, number) not in self._acking
            self._acking.add((stream, number))

    def _on_acked(self, member, count):
        self._acked.update(self._newly(member, "acked", count))

    def _on_wrong(self, member, text):
        self.faults.append(f"wrong: {member} got {text}")

    def _newly(self, member, mark, count):
        earlier, self._marks[member][mark] = self._marks[member][mark], count
        return self._in_hand[member][earlier:count]

    def verdict(self, length):
        """All the faults, once each stream should have had so many messages."""
        faults = list(self.faults)
        for stream in STREAMS:
            if lost := [number for number in range(length) if (stream, number) not in self._acking]:
                member, channel, origin = stream
                faults.append(f"lost: {member} lacks {len(lost):,} of {origin}'s on {channel}, from {lost[0]}")
        for ((a, channel), one), ((b, same), other) in combinations(self._orders.items(), 2):
            shared = set(one) & set(other) if channel == same else ()
            if [item for item in one if item in shared] != [item for item in other if item in shared]:
                faults.append(f"reordered: {a} and {b} got the messages on {channel} in different orders")
        return faults
