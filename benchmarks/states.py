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

import numpy as np

from conatlas.pipeline.conshmm.alignment.observations import pack
from conatlas.pipeline.conshmm.hmm.inference import Hmm, add_up, maximise
from conatlas.pipeline.datasets.fetch import configured_mirror
from conatlas.pipeline.io.maf_blocks import CHUNK
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.state_model import model_text, read_model
from tests.dashboard import CONATLAS, ROOT

CHROMHMM = ("java", "-Xmx8g", "-XX:+UseSerialGC", "-jar", "/usr/share/java/chromhmm.jar")
LEARN = "LearnModel -b 1 -d -1 -p 1 -nobed -noimage -nobrowser -noenrich -noautoopen"
HUMAN_MODEL, MOUSE_MODEL = (
    "models/hg38_multiz100way_2018/model_100.txt",
    "expected/mm10_24way_chrY/model_25.iter10.txt.gz",
)
PEAK = (
    "import numpy as np, time; a = np.ones((2000, 2000)); a @ a; t = time.process_time(); a @ a; "
    "print(2 * 2000**3 / (time.process_time() - t))"
)


def measured(*command: object, cores: Sequence[int] = ()) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB. GNU time's small process keeps ours out of the last."""
    pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    timed = ["/usr/bin/time", "-f", "%e %U %S %M", *pinned, *map(str, command)]
    done = subprocess.run(timed, cwd=ROOT, check=True, capture_output=True, text=True)
    wall, user, system, peak = map(float, done.stderr.split()[-4:])
    return wall, user + system, peak * 1024 / 1e6


def cpu_seconds(work: Callable[[], object]) -> float:
    work()
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return float(np.median(times))


def kernels(label: str, model_file: Path, files: list[Path], folder: Path, peak: float) -> None:
    """ChromHMM's cost is the difference between two runs, which cancels its start-up and, in training, its reading."""
    model = read_model(Source.open(model_file))
    (folder / "model.txt").write_text(model_text(model))
    texts = [gzip.decompress(file.read_bytes()).split(b"\n", 2) for file in files]
    species = [name.removesuffix("_aligned") for name in texts[0][1].decode().split()[::2]]
    chunks = []
    for _, _, rows in texts:
        digits = (np.frombuffer(rows.translate(None, b"\t\n"), np.uint8) - ord("0")).reshape(CHUNK, -1, 2)
        chunks.append(pack((digits[..., 0] + (digits[..., 1] == 1))[:, [species.index(s) for s in model.species]]))
    for copies in (1, 2):
        (folder / str(copies)).mkdir()
        for number, (_, header, rows) in enumerate(texts * copies):
            (folder / f"{copies}/c{number}_binary.txt").write_bytes(b"\n".join([b"c%d\tchr" % number, header, rows]))

    def chromhmm(*arguments: object) -> float:
        return measured(*CHROMHMM, *arguments)[1]

    decode = [chromhmm("MakeSegmentation", "-b", 1, folder / "model.txt", folder / n, folder / "out") for n in "12"]
    learn = [
        chromhmm(*LEARN.split(), "-r", rounds, "-init", "load", "-m", folder / "model.txt", "-e", 0, "-t", 0,
                 folder / "1", folder / "out", model.states, "hg38")
        for rounds in (1, 3)
    ]  # fmt: skip
    hmm, bases = Hmm(model), CHUNK * len(chunks)

    def iteration() -> object:
        return maximise(model.species, add_up(map(Hmm(model).expect, chunks)))

    ours = cpu_seconds(lambda: [hmm.decode(codes) for codes in chunks]), cpu_seconds(iteration)
    for work, own, theirs in zip(
        ("Decode", "Train"), ours, (decode[1] - decode[0], (learn[1] - learn[0]) / 2), strict=True
    ):
        print(f"| {work}, {label} | {bases / own:,.0f} | {bases / theirs:,.0f} | {theirs / own:.0f}× |", flush=True)
    # A dense decoder multiplies out each emission, and makes two matrix-vector products a base.
    dense = model.states * (len(model.species) + 4 * model.states) * bases
    print(f"Dense-equivalent decoding, {label}: {dense / ours[0] / peak:.0%} of the matrix-multiply peak", flush=True)


def repeated_excerpt(data: Path, folder: Path, copies: int) -> None:
    """Writes human.maf.gz."""
    text = gzip.decompress((data / "maf/hg38_100way_chr21.maf.gz").read_bytes())
    row = re.compile(rb"^(s hg38\.chr21 +)(\d+)", re.MULTILINE)
    with gzip.open(folder / "human.maf.gz", "wb", compresslevel=4) as file:
        for copy in range(copies):
            # End to end, so that no unaligned base, which is cheap, lies between the copies.
            file.write(row.sub(lambda found, by=156_246 * copy: found[1] + b"%d" % (int(found[2]) + by), text) + b"\n")  # type: ignore[misc]


def whole_runs(data: Path, folder: Path) -> None:
    def segment(maf: Path, reference: str, model: str, cores: Sequence[int]) -> tuple[float, float, float]:
        options = ["--reference", reference, "--model", data / model, "--store", folder / "store", "--replace"]
        return measured(*CONATLAS, "states", "segment", maf, *options, "--name", "timed", cores=cores)

    measured(*CONATLAS, "build", "--store", folder / "store")
    cores, copies = sorted(os.sched_getaffinity(0))[:2], 200
    repeated_excerpt(data, folder, copies)
    segment(data / "maf/hg38_100way_chr21.maf.gz", "hg38", HUMAN_MODEL, cores)
    one, two = (segment(folder / "human.maf.gz", "hg38", HUMAN_MODEL, own) for own in (cores[:1], cores))
    print(f"| 100-way MAF to the store | {copies * 156_246 / one[1]:,.0f} bases per CPU-second |")
    print(f"| Two cores against one | {one[0] / two[0]:.2f}× ({one[0]:.1f} s, {two[0]:.1f} s) |")
    print(f"| Memory, 100 states: one core, two cores | {one[2]:.0f} MB, {two[2]:.0f} MB |", flush=True)
    mouse = data / "maf/mm10_24way_chrY.maf.gz"
    blocks = gzip.decompress(mouse.read_bytes()).split(b"\na ")
    (folder / "tenth.maf.gz").write_bytes(gzip.compress(b"\na ".join(blocks[: len(blocks) // 10]), 4))
    for label, maf in (("a tenth of mouse chrY", folder / "tenth.maf.gz"), ("all of mouse chrY", mouse)):
        wall, _, memory = segment(maf, "mm10", MOUSE_MODEL, cores[:1])
        print(f"| One core, {label} | {wall:.1f} s, {memory:.0f} MB |", flush=True)
    options = [
        "--reference",
        "hg38",
        "--states",
        100,
        "--iterations",
        1,
        "--out",
        folder / "model.txt",
        "--work",
        folder,
    ]
    wall, _, memory = measured(*CONATLAS, "states", "train", folder / "human.maf.gz", *options, cores=cores[:1])
    print(f"| One core: reading, initialising and one iteration on 150 chunks | {wall:.0f} s, {memory:.0f} MB |")


def main() -> None:
    mirror = configured_mirror()
    assert mirror, "set CONATLAS_MIRROR"
    data, single = mirror / "conshmm", os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    peak = float(subprocess.run([sys.executable, "-c", PEAK], env=single, capture_output=True, check=True).stdout)
    print(f"Matrix multiply in doubles, one core: {peak / 1e9:.0f} GFLOPS")
    human = [data / "expected/hg38_100way_chr21/observations.txt.gz"] * 3
    mouse = sorted((data / "expected/mm10_24way_chrY/observations").iterdir())
    for label, model, files in (
        ("100 states, 100 species", HUMAN_MODEL, human),
        ("25 states, 24 species", MOUSE_MODEL, mouse),
    ):
        with tempfile.TemporaryDirectory() as folder:
            kernels(label, data / model, files, Path(folder), peak)
    with tempfile.TemporaryDirectory() as folder:
        whole_runs(data, Path(folder))


if __name__ == "__main__":
    main()
