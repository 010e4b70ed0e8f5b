"""The proof suites: the protocol refines the channel level, and the channel level refines the gates level."""

from geeg.proofs.gateway import ChannelsRefineGates
from geeg.proofs.protocol import CoreRefinesChannels

__all__ = ["ChannelsRefineGates", "CoreRefinesChannels"]
