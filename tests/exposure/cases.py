"""Pulse trains with known ratios."""


def burst(count, fluence_mj_cm2, wavelength_nm, rate_hz, start_s=0, width_ns=10):
    return [(start_s + k / rate_hz, wavelength_nm, fluence_mj_cm2, width_ns) for k in range(count)]


# Pulses; the pulse check's ratio; the worst window's ratio and length; the first pulse over.
# fmt: off
CASES = {
    "two colours": (
        burst(260, 20.37, 1064, 20) + burst(130, 5.09, 755, 10, 0.025),
        0.2037, 0.6193, 9.95, None,
    ),
    "coincident lasers": (
        burst(260, 20.37, 1064, 20) + burst(130, 5.09, 755, 10),
        0.4013, 0.6193, 9.95, None,
    ),
    "long time-lapse": (
        burst(1200, 20.37, 1064, 20) + burst(600, 5.09, 755, 10, 0.025),
        0.2037, 0.6193, 9.95, None,
    ),
    "one colour": (burst(260, 20.37, 1064, 20), 0.2037, 0.4171, 9.95, None),
    "meter reads low": (
        burst(260, 25.4625, 1064, 20) + burst(130, 6.3625, 755, 10, 0.025),
        0.2546, 0.7741, 9.95, None,
    ),
    "hot spot just under": (
        burst(260, 32.7957, 1064, 20) + burst(130, 8.1949, 755, 10, 0.025),
        0.3280, 0.9971, 9.95, None,
    ),
    "hot spot just over": (
        burst(260, 32.9994, 1064, 20) + burst(130, 8.2458, 755, 10, 0.025),
        0.3300, 1.0033, 9.95, 9.925,
    ),
    "swapped wavelengths": (
        burst(260, 20.37, 755, 20) + burst(130, 5.09, 1064, 10, 0.025),
        0.7906, 1.6708, 9.95, 5.0,
    ),
    "each passes alone": (
        burst(260, 30, 1064, 20) + burst(130, 15, 755, 10, 0.025),
        0.5822, 1.2102, 9.95, 7.725,
    ),
    "average passes": (burst(260, 49.5, 1064, 20), 0.4950, 1.0135, 9.95, 9.8),
    "steady just under": (burst(260, 48.8, 1064, 20), 0.4880, 0.9992, 9.95, None),
    "steady just over": (burst(260, 48.9, 1064, 20), 0.4890, 1.0012, 9.95, 9.95),
    "burst at the limit": (burst(76, 100, 1064, 20), 1.0000, 0.9930, 3.75, None),
    "burst one too many": (burst(77, 100, 1064, 20), 1.0000, 1.0027, 3.8, 3.8),
    "one burst": (burst(60, 80, 1064, 20), 0.8000, 0.6659, 2.95, None),
    "two bursts too close": (
        burst(60, 80, 1064, 20) + burst(60, 80, 1064, 20, 3.5),
        0.8000, 1.0953, 6.45, 5.8,
    ),
    "two bursts apart": (
        burst(60, 80, 1064, 20) + burst(60, 80, 1064, 20, 6.45),
        0.8000, 0.9968, 9.4, None,
    ),
    "history past 10 s": (
        burst(76, 100, 1064, 20) + burst(76, 100, 1064, 20, 11),
        1.0000, 1.0305, 14.75, 14.35,
    ),
    "history cleared": (
        burst(76, 100, 1064, 20) + burst(76, 100, 1064, 20, 11.5),
        1.0000, 0.9967, 15.25, None,
    ),
    "coincident pair": (burst(1, 60, 1064, 1) + burst(1, 15, 755, 1), 1.1822, None, None, 0),
    "pair at 50 us": (
        burst(1, 60, 1064, 1) + burst(1, 15, 755, 1, 0.00005),
        1.1822, None, None, 0.00005,
    ),
    "pair at 51 us": (
        burst(1, 60, 1064, 1) + burst(1, 15, 755, 1, 0.000051),
        0.6000, 0.2543, 0.000051, None,
    ),
    "lone pulse over": (burst(1, 25.8, 755, 1), 1.0014, None, None, 0),
    "merging does not chain": (burst(3, 40, 1064, 25000), 0.8000, 0.2307, 0.00008, None),
    "wide pulse": (burst(1, 25.5, 755, 1, width_ns=100), 1.0119, None, None, 0),
    "doubled trigger": (
        burst(520, 20.37, 1064, 40) + burst(130, 5.09, 755, 10, 0.0125),
        0.2037, 1.0357, 9.975, 9.525,
    ),
}
# fmt: on
