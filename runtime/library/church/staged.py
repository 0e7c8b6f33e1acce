"""What Church needs of an inner enumeration whose result depends on a staged choice."""

from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.staging.tracing.nested import Nested


class _Backwards(Nested):
    def position(self, index: Number) -> Number:
        return len(self.values()) - 1.0 - super().position(index)


def backwards(dist: Nested) -> Nested:
    """The same distribution, with its support in the opposite order."""
    listed = dist.listed
    turned = _Backwards(listed.weight, listed.axes, listed.value, listed.rank, listed.total)
    turned.places = listed.places
    return turned
