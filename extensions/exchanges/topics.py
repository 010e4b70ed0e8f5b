"""A trie of topic patterns. A key walks all the branches that it fits at once, so no pattern makes it backtrack."""

from typing import Generic, TypeVar

from geeg.extensions.exchanges.terms import words_of

T = TypeVar("T")


class _Node(Generic[T]):
    __slots__ = ("children", "is_hash", "items")

    def __init__(self, is_hash: bool) -> None:
        self.children: dict[str, _Node[T]] = {}
        self.items: set[T] | None = None
        """Those whose pattern ends here."""
        self.is_hash = is_hash


class Trie(Generic[T]):
    def __init__(self) -> None:
        self._root = _Node[T](is_hash=False)

    def __bool__(self) -> bool:
        return bool(self._root.children or self._root.items)

    def add(self, pattern: str, item: T) -> None:
        node = self._root
        for word in words_of(pattern):
            if (child := node.children.get(word)) is None:
                child = node.children[word] = _Node(word == "#")
            node = child
        if node.items is None:
            node.items = set()
        node.items.add(item)

    def remove(self, pattern: str, item: T) -> None:
        words, path = words_of(pattern), [self._root]
        for word in words:
            path.append(path[-1].children[word])
        node = path.pop()
        assert node.items
        node.items.remove(item)
        while path and not node.items and not node.children:
            node = path.pop()
            del node.children[words.pop()]

    def find(self, key: str) -> list[T]:
        """The items whose patterns match. It takes at most a step for each word and node."""
        words, found = iter(words_of(key)), list[T]()
        entered = [self._root]
        while entered:
            nodes = set()
            for start in entered:
                node: _Node[T] | None = start
                while node is not None and node not in nodes:  # `#` may stand for no word.
                    nodes.add(node)
                    node = node.children.get("#")
            if (word := next(words, None)) is None:
                for node in nodes:
                    found += node.items or ()
                break
            entered = []
            for node in nodes:
                if node.is_hash:
                    entered.append(node)
                if children := node.children:
                    if word in children:
                        entered.append(children[word])
                    if "*" in children:
                        entered.append(children["*"])
        return found
