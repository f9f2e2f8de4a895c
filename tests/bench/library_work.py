"""Real work in libraries that are rich in assembly, for the benchmarks of unwinding."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from measure import PROGRAMS

FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-threads", "1", "-filter_threads", "1"]
PATTERN = "testsrc2=size=640x360:duration=2,noise=alls=12:allf=t,format=yuv420p"
LINKED = ["-lgcrypt", "-lhogweed", "-lnettle", "-lgmp", "-l:libopenblas.so.0"]


class Work(NamedTuple):
    library: str  # a part of its file's name
    command: list[str]  # about a second's work
    callers: str = ""  # what every true stack of the work holds, as a regular expression


def prepare(folder: Path) -> dict[str, Work]:
    """Build the programs and their inputs in `folder`, where the commands are to be run."""
    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    def decode(name: str, loops: int, *more: str) -> list[str]:
        return [*FFMPEG, "-stream_loop", str(loops), "-i", name, *more, "-f", "null", "-"]

    def encode(encoder: str, *options: str) -> list[str]:
        return decode("raw.y4m", 0, "-c:v", encoder, "-threads", "1", *options)

    def own(name: str) -> Work:
        return Work(name, ["./libraries", name, "1.5"], f"main;work_{name}")

    run("gcc", "-O2", f"-I{PROGRAMS}", PROGRAMS / "libraries.c", *LINKED, "-o", "libraries")
    run(*FFMPEG, "-f", "lavfi", "-i", PATTERN, "raw.y4m")
    run(*FFMPEG, "-i", "raw.y4m", "-c:v", "libx264", "-preset", "fast", "-crf", "32", "h264.mp4")
    run(*FFMPEG, "-i", "raw.y4m", "-c:v", "libsvtav1", "-preset", "8", "-svtav1-params",
        "film-grain=8", "av1.ivf")
    return {
        "ffmpeg": Work("libavcodec", decode("h264.mp4", 8, "-s", "480x270", "-c:v", "mpeg4")),
        "dav1d": Work("libdav1d", decode("av1.ivf", 25)),
        "libgcrypt": own("gcrypt"),
        "nettle": own("nettle"),
        "OpenBLAS": own("openblas"),
        "GMP": own("gmp"),
        "x264": Work("libx264", encode("libx264", "-preset", "medium")),
        "libvpx": Work("libvpx", encode("libvpx-vp9", "-deadline", "realtime", "-cpu-used", "5")),
        "OpenSSL": Work("libcrypto", ["openssl", "speed", "-seconds", "1", "rsa2048"]),
    }
