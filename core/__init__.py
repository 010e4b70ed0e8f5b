"""The gateway itself: the protocol that is proved, and the runtime that hosts it."""
