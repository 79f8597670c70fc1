"""Where the data is, how a command is timed, and how a table gets into the docs."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wordemb.threads import count_threads

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "benchmarks.md"
WORK = Path(os.environ.get("WORDEMB_BENCH", ROOT / "build" / "bench")).resolve()
CORES = count_threads(None)

# A child's peak memory starts at its parent's, so a small process stands in between.
_WATCH = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(status)"""


class Timed(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    messages: str


def data(name: str) -> Path:
    if "WORDEMB_DATA" not in os.environ:
        sys.exit("set WORDEMB_DATA to the folder of data that docs/benchmarks.md describes")
    return Path(os.environ["WORDEMB_DATA"], name).resolve()


def shards(count: int) -> list[Path]:
    return sorted(data("wikipedia").glob("*.parquet"))[:count]


def python(*arguments: object) -> Timed:
    """Time a whole Python process, start-up included."""
    command = [sys.executable, *map(str, arguments)]
    print(time.strftime("%X"), " ".join(command[1:])[:200].replace("\n", "; "), file=sys.stderr, flush=True)
    done = subprocess.run([sys.executable, "-c", _WATCH, *command], capture_output=True, text=True, cwd=WORK)
    if done.returncode:
        sys.exit(done.stderr)
    *messages, usage = done.stderr.splitlines()
    seconds, cpu_seconds, peak = map(float, usage.split())
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Timed(seconds, cpu_seconds, megabytes, done.stdout, "\n".join(messages))


def wordemb(*arguments: object) -> Timed:
    return python("-m", "wordemb", *arguments)


def peer(script: str, *arguments: object) -> Timed:
    return python(ROOT / "benchmarks" / "peers" / f"{script}.py", *arguments)


def training_rate(run: Timed) -> float:
    """Words a second, as `train` last reported them."""
    number, prefix = re.findall(r"training: .* ([\d.]+)([kMG]?) words/s", run.messages)[-1]
    return float(number) * {"": 1, "k": 1e3, "M": 1e6, "G": 1e9}[prefix]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = re.search(r"model name\s*: (.*)", info)
    vectors = ", AVX-512" if "avx512f" in info else ", AVX2" if "avx2" in info else ""
    return f"{CORES} core{'s' * (CORES > 1)} of {name[1] if name else platform.processor()}{vectors}"


def publish(part: str, text: str) -> None:
    """Print a part's tables, and put them between its markers in the docs."""
    text = f"{text}\nMeasured on {processor()}.\n"
    print(f"\n{text}", flush=True)
    page = PAGE.read_text("utf-8")
    start, end = page.index(f"<!-- {part} -->\n") + len(f"<!-- {part} -->\n"), page.index(f"<!-- /{part} -->")
    PAGE.write_text(page[:start] + text + page[end:], "utf-8")
