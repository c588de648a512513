"""The recommended models, and what suits a machine. Listing them needs no torch."""

from dataclasses import dataclass
from pathlib import Path

from fovea.settings import CPU_MODEL, GPU_MODEL

WEIGHTS = Path(__file__).parent / "weights"  # those that are shipped

_WORKING_BYTES = 1.3e9  # beside the weights: the libraries, activations and one question's KV
_ROOMY_GPU = 10.5e9  # what a 12 GB card leaves to Fovea
_CONTEXTS_IN_SPARE_MEMORY = 4
_SLOTS_PER_SHARP_WINDOW = 660  # its own 300 or so, and as many again for the condensed rest
_LARGEST_BUDGET = {"cuda": 24_000, "mps": 4_000}


@dataclass(frozen=True, slots=True)
class Shape:
    """What decides how much memory a model takes."""

    parameters: int
    kv_values: int  # for each token, in all layers
    positions: int


@dataclass(frozen=True, slots=True)
class Recommended:
    alias: str
    name: str
    revision: str
    download_bytes: int
    shape: Shape
    cores: int  # the fewest with which a CPU answers soon enough
    about: str


# fmt: off
SMALL = Recommended(
    "small", CPU_MODEL, "a10cc1512eabd3dde888204e902eca88bddb4951",
    727_060_110, Shape(361_821_120, 20_480, 8192), 1,
    "Quick on any machine, but often wrong.")
MEDIUM = Recommended(
    "medium", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674",
    3_426_163_212, Shape(1_711_376_384, 98_304, 8192), 3,
    "For a machine with too little memory for large.")
LARGE = Recommended(
    "large", "HuggingFaceTB/SmolLM3-3B", "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    6_167_537_263, Shape(3_075_098_624, 36_864, 65_536), 4,
    "The most accurate. Slow to read new pages without a GPU.")
# fmt: on
RECOMMENDED = SMALL, MEDIUM, LARGE


@dataclass(frozen=True, slots=True)
class Machine:
    """By its total memory, not what is free: a choice must not change with what else is running."""

    kind: str  # cpu, cuda or mps
    memory: float  # bytes that Fovea may fill
    weight_bytes: int  # for each parameter
    cores: int

    def spare(self, shape: Shape) -> float:
        """Bytes that are left once the model is running."""
        return self.memory - shape.parameters * self.weight_bytes - _WORKING_BYTES


@dataclass(frozen=True, slots=True)
class Defaults:
    """How much a question is given, unless the user says otherwise."""

    top_k: int = 3
    budget: int = 2000


def recommended(name: str) -> Recommended | None:
    """By its alias or its hub name. A model folder of the same name comes first."""
    found = next((model for model in RECOMMENDED if name in (model.alias, model.name)), None)
    return None if found is None or Path(name, "config.json").exists() else found


def resolve(name: str) -> str:
    """The hub name for an alias. Any other name stays as it is."""
    return model.name if (model := recommended(name)) else name


def best_for(machine: Machine) -> str:
    """The most accurate model that fits and stays usable."""
    if machine.kind == "cuda" and machine.memory >= _ROOMY_GPU:
        return GPU_MODEL
    for model in (LARGE, MEDIUM):
        quick = machine.kind != "cpu" or machine.cores >= model.cores
        if quick and machine.spare(model.shape) >= 0:
            return model.name
    return SMALL.name


def defaults_for(shape: Shape, machine: Machine) -> Defaults:
    """A CPU is bound by the time to read a window, and a GPU by the memory to hold its KV."""
    least = Defaults()
    fitting = machine.spare(shape) / (_CONTEXTS_IN_SPARE_MEMORY * 2 * shape.kv_values)
    budget = int(min(fitting, shape.positions // 2, _LARGEST_BUDGET.get(machine.kind, 0)))
    if budget <= least.budget:
        return least
    return Defaults(max(least.top_k, budget // _SLOTS_PER_SHARP_WINDOW), round(budget, -2))
