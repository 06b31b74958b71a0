"""The built-in training models, joined from four published sets of measurements.

No source measures scaling and power on the same runs, so each join is an assumption.
"""

from mrsched.model.profile import Profile, Shares

HOST_W = 50.0
NOTE = (
    "the built-in profiles join scaling (ElasticFlow, A100; Pollux, T4), power and caps "
    "(Zeus, V100) and GPU-type ratios (Gavel) that were measured apart"
)

# ElasticFlow (Gu et al., ASPLOS 2023): speed-up at a fixed global batch.
_WIDTHS = (1, 2, 4, 8, 16, 32)
_SPEEDUPS = {
    "bert": (1, 1.59, 2.36, 2.80, 3.01, 3.00),
    "deepspeech2": (1, 1.85, 3.28, 4.63, 5.88, 7.80),
    "gpt2": (1, 1.70, 2.79, 3.82, 4.36, 4.60),
    "inception3": (1, 1.82, 3.05, 4.24, 4.99, 5.01),
    "resnet50": (1, 1.87, 3.36, 5.63, 8.22, 9.67),
    "vgg16": (1, 1.92, 3.53, 6.09, 9.61, 12.46),
    # Pollux (Qiao et al., OSDI 2021), up to 16 GPUs: NCF, and a small network on CIFAR-10.
    "ncf": (1, 1.56, 2.52, 1.80, 4.70),
    "shufflenet": (1, 1.72, 3.57, 6.65, 13.13),
}

# Zeus (You et al., NSDI 2023), at the largest batch: speed and watts on a V100 under each power
# limit, and watts on a P100.
_LIMITS_W = (100.0, 125.0, 150.0, 175.0, 200.0, 225.0, 250.0)
_POWER = {
    "squad": (
        (0.469, 0.599, 0.759, 0.881, 0.937, 0.977, 1),
        (102, 119, 147, 169, 189, 211, 227),
        179,
    ),
    "sentiment": (
        (0.533, 0.695, 0.833, 0.889, 0.928, 0.978, 1),
        (100, 123, 147, 169, 190, 206, 223),
        168,
    ),
    "speech": (
        (0.729, 0.840, 0.903, 0.946, 0.973, 0.997, 1),
        (98, 115, 126, 135, 144, 153, 161),
        137,
    ),
    "resnet": (
        (0.516, 0.684, 0.842, 0.914, 0.950, 0.982, 1),
        (99, 120, 144, 165, 182, 203, 218),
        166,
    ),
    "shufflenet": (
        (0.663, 0.811, 0.895, 0.929, 0.959, 0.988, 1),
        (86, 98, 115, 128, 143, 157, 171),
        134,
    ),
    # No cap slows these two. The first is at a batch of 64, and its P100 is scaled from the above.
    "small shufflenet": ((1,) * 7, (81, *(91,) * 6), 71),
    "ncf": ((1,) * 7, (36,) * 7, 34),
}

# Gavel (Narayanan et al., OSDI 2020): the speed of a P100 and of a K80, over a V100's.
_TYPES = {"transformer": (0.59, 0.20), "lstm": (0.90, 0.26), "resnet": (0.60, 0.14)}

_JOINS = {
    "bert": ("squad", "transformer"),
    "deepspeech2": ("speech", "lstm"),
    "gpt2": ("sentiment", "transformer"),
    "inception3": ("shufflenet", "resnet"),
    "resnet50": ("resnet", "resnet"),
    "vgg16": ("resnet", "resnet"),
    "ncf": ("ncf", "resnet"),
    "shufflenet": ("small shufflenet", "resnet"),
}


def _joined(name: str, power: str, types: str) -> Profile:
    speeds, watts, p100_w = _POWER[power]
    p100, k80 = _TYPES[types]
    full_w = watts[-1]
    return Profile(
        scaling=dict(zip(_WIDTHS, _SPEEDUPS[name], strict=False)),
        power_w=full_w,
        caps={
            limit_w: Shares(speed, draw_w / full_w)
            for limit_w, speed, draw_w in zip(_LIMITS_W, speeds, watts, strict=True)
        },
        kinds={"v100": Shares(1, 1), "p100": Shares(p100, p100_w / full_w), "k80": Shares(k80, 1)},
        host_w=HOST_W,
        name=name,
    )


MODELS = {name: _joined(name, *sources) for name, sources in _JOINS.items()}
DRAWN = ("bert", "deepspeech2", "gpt2", "inception3", "resnet50", "vgg16")  # for a trace's jobs
