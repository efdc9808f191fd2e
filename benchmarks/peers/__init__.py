"""The peers, and the cases that each one runs.

A peer is a script in this folder. It runs in a case's folder, in an environment of its own,
and prints the part of pinnpoint's JSON result that the case scores. For a forward problem it writes the values.
"""

import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.case import Unavailable

SCRIPTS = Path(__file__).parent
ENVIRONMENTS = SCRIPTS.parent / ".work"
COMMON = ("numpy==2.4.6", "scipy==1.17.1")
DEEPXDE = ("deepxde==1.15.0", "torch==2.13.0")

# SciPy needs a first guess. These give it each real parameter's sign and order of magnitude.
GUESSES = {
    "competition": "r=0.5 a1=0.5 a2=0.5 b1=0.5 b2=0.5",
    "gause": "rc=1 ra=1 acc=-0.01 aca=-0.01 aac=-0.001 aaa=-0.01",
    "lynx-hare": "alpha=1 beta=0.05 gamma=1 delta=0.05",
    "alpha-pinene": "k1=1e-4 k2=1e-5 k3=1e-5 k4=1e-4 k5=1e-5",
    "gas-oil": "k1=10 k2=10 k3=1",
}


@dataclass(frozen=True)
class Peer:
    name: str
    script: str
    arguments: tuple[str, ...]
    requirements: tuple[str, ...] = ()

    def command(self) -> list[str]:
        """The command line, after installing the peer if this is its first use."""
        python, failure = _install(self.name.lower(), COMMON + self.requirements)
        if failure:
            raise Unavailable(f"did not install: {failure}")
        return [str(python), str(SCRIPTS / self.script), *self.arguments]


def peers_for(case: str, seed: int) -> list[Peer]:
    peers, seeded = [], (str(seed),)
    if case in GUESSES:
        peers.append(Peer("SciPy", "scipy_odes.py", tuple(GUESSES[case].split())))
    if case == "competition":
        jinns = ("jinns==1.10.2", "jax==0.10.2", "equinox==0.13.8", "optax==0.2.9")
        peers.append(Peer("jinns", "jinns_competition.py", seeded, jinns))
        peers.append(Peer("DeepXDE", "deepxde_competition.py", seeded, DEEPXDE))
    if case == "solve-burgers":
        peers.append(Peer("DeepXDE", "deepxde_burgers.py", seeded, DEEPXDE))
    if case.startswith("allen-cahn") and not case.endswith("-3x3"):
        peers.append(Peer("PySINDy", "pysindy_allen_cahn.py", seeded, ("pysindy==2.1.0", "scikit-learn==1.9.1")))
    return peers


@cache
def _install(name: str, requirements: tuple[str, ...]) -> tuple[Path, str]:
    """The environment's interpreter, and what went wrong, if anything. A failure is not retried in the same run."""
    folder = ENVIRONMENTS / name
    python, receipt, wanted = folder / "bin" / "python", folder / "installed.txt", "\n".join(requirements)
    if python.exists() and receipt.exists() and receipt.read_text() == wanted:
        return python, ""
    print(f"Installing {name} into {folder}", file=sys.stderr)
    for command in ([sys.executable, "-m", "venv", "--clear", folder], [python, "-m", "pip", "install", *requirements]):
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            errors = [line for line in done.stdout.splitlines() if "error" in line.lower()]
            return python, errors[-1] if errors else f"exit status {done.returncode}"
    receipt.write_text(wanted)
    return python, ""
