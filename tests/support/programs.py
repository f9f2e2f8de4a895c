"""Programs of tests/programs, described so that they can be built for either architecture."""

import os
import platform
from dataclasses import dataclass

from support.tools import BUILD, PROGRAMS, build, need, run

GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Program:
    name: str
    sources: str  # C and assembly files, or a Go file, or a folder that holds Go and C
    flags: str = ""
    compiler: str = ""
    then: str = ""  # a shell command to run on the result, which is $1

    def build(self, folder, arch=platform.machine()):
        first, *others = self.sources.split()
        compiler = self.compiler or f"{arch}-linux-gnu-gcc"
        if first.endswith((".c", ".S")):
            # On aarch64, compiled functions sign their return addresses.
            signing = ["-mbranch-protection=standard"] * (arch == "aarch64")
            build(first, folder, *(PROGRAMS / each for each in others), *signing,
                  *self.flags.split(), compiler=compiler, name=self.name)
        else:
            self.build_go(PROGRAMS / first, folder / self.name, arch, compiler)
        if self.then:
            run("sh", "-ec", self.then, "sh", self.name, cwd=folder)
        return folder / self.name

    def build_go(self, source, output, arch, compiler):
        need("go")
        environment = {"GOARCH": GO_ARCHITECTURES[arch], "CGO_ENABLED": str(int(source.is_dir())),
                       "CC": compiler, "GO111MODULE": "off", "GOCACHE": str(BUILD / "go-cache")}
        run("go", "build", *self.flags.split(), "-o", output, "." if source.is_dir() else source,
            cwd=source if source.is_dir() else None, env=os.environ | environment, timeout=600)
