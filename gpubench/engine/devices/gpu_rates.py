"""A card's nominal rates, from what it says of itself."""

from collections.abc import Mapping

from gpubench.engine.devices.device import Rates

PRODUCT_EFFICIENCY = 0.6  # of its peak, that a matrix product reaches
ELEMENT_BYTES = 12  # of memory traffic for one value in an elementwise pass
STEP_CYCLES = 6  # of an SMO step, for each row of the working set
CALL_S = 1e-5  # is spent in Python and the driver, whatever the card
LEAST_BANDWIDTH = 5e10  # bytes a second; a card that shares the host's memory may report none


def card_rates(attributes: Mapping[str, int], capability: str) -> Rates:
    """`attributes` and `capability` are those of a `cupy.cuda.Device`. Its clocks are in kHz."""
    hertz = 1e3 * attributes["ClockRate"]
    lanes = 64 if int(capability) <= 80 else 128  # of float32, in a multiprocessor
    peak = attributes["MultiProcessorCount"] * lanes * hertz
    transfers = 2e3 * attributes.get("MemoryClockRate", 0)  # on both edges of the clock
    bandwidth = transfers * attributes.get("GlobalMemoryBusWidth", 0) / 8
    return Rates(
        multiply_add=1 / (PRODUCT_EFFICIENCY * peak),
        double=attributes["SingleToDoublePrecisionPerfRatio"],
        element=ELEMENT_BYTES / max(bandwidth, LEAST_BANDWIDTH),
        pair_step=STEP_CYCLES / hertz,
        call=CALL_S,
    )
