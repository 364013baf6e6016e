"""Decoding and training beside ChromHMM, and whole runs from MAF. Needs Debian's `chromhmm`."""

import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conatlas.pipeline.conshmm.alignment.observations import pack
from conatlas.pipeline.conshmm.hmm.inference import Hmm, add_up, maximise
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import CHUNK, StateModel, model_text, read_model
from tests.dashboard import CONATLAS, ROOT

CHROMHMM = ("java", "-Xmx8g", "-XX:+UseSerialGC", "-jar", "/usr/share/java/chromhmm.jar")
LEARN = "LearnModel -b 1 -d -1 -p 1 -nobed -noimage -nobrowser -noenrich -noautoopen"
HUMAN_MODEL = "models/hg38_multiz100way_2018/model_100.txt"
MOUSE_MODEL = "expected/mm10_24way_chrY/model_25.iter10.txt.gz"
EXCERPT_BASES = 156_246  # of the 100-way excerpt of chr21
COPIES = 200
PRINT_PEAK_FLOPS = (
    "import numpy as np, time; a = np.ones((2000, 2000)); a @ a; t = time.process_time(); a @ a; "
    "print(2 * 2000**3 / (time.process_time() - t))"
)


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float


class ObservationFile(NamedTuple):
    """One chunk in ChromHMM's binary format, without its title line."""

    header: bytes
    rows: bytes


def measured(*command: object, cores: Sequence[int] = ()) -> Cost:
    """GNU time's small process keeps ours out of the peak memory."""
    pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    timed = ["/usr/bin/time", "-f", "%e %U %S %M", *pinned, *map(str, command)]
    done = subprocess.run(timed, cwd=ROOT, check=True, capture_output=True, text=True)
    wall, user, system, peak_kib = map(float, done.stderr.split()[-4:])
    return Cost(wall, user + system, peak_kib * 1024 / 1e6)


def cpu_seconds(work: Callable[[], object]) -> float:
    """The median of three runs, after one that compiles."""
    work()
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return float(np.median(times))


def read_observations(path: Path) -> ObservationFile:
    _, header, rows = gzip.decompress(path.read_bytes()).split(b"\n", 2)
    return ObservationFile(header, rows)


def as_codes(file: ObservationFile, model: StateModel) -> np.ndarray:
    species = [name.removesuffix("_aligned") for name in file.header.decode().split()[::2]]
    digits = np.frombuffer(file.rows.translate(None, b"\t\n"), np.uint8) - ord("0")
    aligned, matched = digits.reshape(CHUNK, -1, 2).transpose(2, 0, 1)
    outcomes = aligned + (matched == 1)
    return pack(outcomes[:, [species.index(name) for name in model.species]])


def chromhmm_seconds(model: StateModel, files: list[ObservationFile], folder: Path) -> dict[str, float]:
    """Each is the difference between two runs, which cancels ChromHMM's start-up and, in training, its reading."""
    model_file = folder / "model.txt"
    model_file.write_text(model_text(model))
    for copies in (1, 2):
        (folder / str(copies)).mkdir()
        for number, file in enumerate(files * copies):
            text = b"\n".join([b"c%d\tchr" % number, file.header, file.rows])
            (folder / f"{copies}/c{number}_binary.txt").write_bytes(text)

    def decode(copies: int) -> float:
        arguments = ["MakeSegmentation", "-b", 1, model_file, folder / str(copies), folder / "out"]
        return measured(*CHROMHMM, *arguments).cpu_seconds

    def learn(iterations: int) -> float:
        options = ["-r", iterations, "-init", "load", "-m", model_file, "-e", 0, "-t", 0]
        arguments = [folder / "1", folder / "out", model.states, "hg38"]
        return measured(*CHROMHMM, *LEARN.split(), *options, *arguments).cpu_seconds

    return {"Decode": decode(2) - decode(1), "Train": (learn(3) - learn(1)) / 2}


def kernels(label: str, model_file: Path, paths: list[Path], folder: Path, peak_flops: float) -> None:
    model = read_model(Source.open(model_file))
    files = [read_observations(path) for path in paths]
    theirs = chromhmm_seconds(model, files, folder)

    chunks = [as_codes(file, model) for file in files]
    hmm = Hmm(model)
    ours = {
        "Decode": cpu_seconds(lambda: [hmm.decode(codes) for codes in chunks]),
        "Train": cpu_seconds(lambda: maximise(model.species, add_up(map(Hmm(model).expect, chunks)))),
    }
    bases = CHUNK * len(chunks)
    for work, seconds in ours.items():
        speeds = f"{bases / seconds:,.0f} | {bases / theirs[work]:,.0f}"
        print(f"| {work}, {label} | {speeds} | {theirs[work] / seconds:.0f}× |", flush=True)
    # A dense decoder multiplies out each emission, and makes two matrix-vector products a base.
    dense_operations = model.states * (len(model.species) + 4 * model.states) * bases
    of_peak = dense_operations / ours["Decode"] / peak_flops
    print(f"Dense-equivalent decoding, {label}: {of_peak:.0%} of the matrix-multiply peak", flush=True)


def repeated_excerpt(data: Path, folder: Path, copies: int) -> None:
    """Writes human.maf.gz. The copies lie end to end, so that no unaligned base, which is cheap, is between them."""
    text = gzip.decompress((data / "maf/hg38_100way_chr21.maf.gz").read_bytes())
    reference_start = re.compile(rb"^(s hg38\.chr21 +)(\d+)", re.MULTILINE)

    def shifted(bases: int) -> bytes:
        return reference_start.sub(lambda found: found.group(1) + b"%d" % (int(found.group(2)) + bases), text)

    with gzip.open(folder / "human.maf.gz", "wb", compresslevel=4) as file:
        for copy in range(copies):
            file.write(shifted(EXCERPT_BASES * copy) + b"\n")


def whole_runs(data: Path, folder: Path) -> None:
    def segment(maf: Path, reference: str, model: str, cores: Sequence[int]) -> Cost:
        options = ["--reference", reference, "--model", data / model, "--store", folder / "store", "--replace"]
        return measured(*CONATLAS, "states", "segment", maf, *options, "--name", "timed", cores=cores)

    measured(*CONATLAS, "build", "--store", folder / "store")
    two_cores = sorted(os.sched_getaffinity(0))[:2]
    one_core = two_cores[:1]
    repeated_excerpt(data, folder, COPIES)
    human = folder / "human.maf.gz"
    segment(data / "maf/hg38_100way_chr21.maf.gz", "hg38", HUMAN_MODEL, two_cores)  # to compile
    one = segment(human, "hg38", HUMAN_MODEL, one_core)
    two = segment(human, "hg38", HUMAN_MODEL, two_cores)
    print(f"| 100-way MAF to the store | {COPIES * EXCERPT_BASES / one.cpu_seconds:,.0f} bases per CPU-second |")
    speed_up = one.wall_seconds / two.wall_seconds
    print(f"| Two cores against one | {speed_up:.2f}× ({one.wall_seconds:.1f} s, {two.wall_seconds:.1f} s) |")
    print(f"| Memory, 100 states: one core, two cores | {one.peak_mb:.0f} MB, {two.peak_mb:.0f} MB |", flush=True)

    mouse = data / "maf/mm10_24way_chrY.maf.gz"
    blocks = gzip.decompress(mouse.read_bytes()).split(b"\na ")
    (folder / "tenth.maf.gz").write_bytes(gzip.compress(b"\na ".join(blocks[: len(blocks) // 10]), 4))
    for label, maf in (("a tenth of mouse chrY", folder / "tenth.maf.gz"), ("all of mouse chrY", mouse)):
        wall, _, memory = segment(maf, "mm10", MOUSE_MODEL, one_core)
        print(f"| One core, {label} | {wall:.1f} s, {memory:.0f} MB |", flush=True)

    options = ["--reference", "hg38", "--states", 100, "--iterations", 1]
    places = ["--out", folder / "model.txt", "--work", folder]
    wall, _, memory = measured(*CONATLAS, "states", "train", human, *options, *places, cores=one_core)
    print(f"| One core: reading, initialising and one iteration on 150 chunks | {wall:.0f} s, {memory:.0f} MB |")


def main() -> None:
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    data = mirror / "conshmm"
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.run([sys.executable, "-c", PRINT_PEAK_FLOPS], env=one_thread, capture_output=True, check=True)
    peak_flops = float(printed.stdout)
    print(f"Matrix multiply in doubles, one core: {peak_flops / 1e9:.0f} GFLOPS")
    human = [data / "expected/hg38_100way_chr21/observations.txt.gz"] * 3
    mouse = sorted((data / "expected/mm10_24way_chrY/observations").iterdir())
    for label, model, files in (
        ("100 states, 100 species", HUMAN_MODEL, human),
        ("25 states, 24 species", MOUSE_MODEL, mouse),
    ):
        with tempfile.TemporaryDirectory() as folder:
            kernels(label, data / model, files, Path(folder), peak_flops)
    with tempfile.TemporaryDirectory() as folder:
        whole_runs(data, Path(folder))


if __name__ == "__main__":
    main()
