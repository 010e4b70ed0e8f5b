"""Discovery: members find members and channels, by name and by attribute."""

from geeg.extensions.discovery.directory import Discovery
from geeg.extensions.discovery.listings import MAX_ATTRIBUTES, MAX_NAME, MAX_VALUE, Listing

__all__ = ["MAX_ATTRIBUTES", "MAX_NAME", "MAX_VALUE", "Discovery", "Listing"]
