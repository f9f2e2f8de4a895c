"""Booting a QEMU guest that runs shell scripts, and bringing back the files that they leave."""

import base64
import io
import re
import shutil
import tarfile
from dataclasses import dataclass

import pytest

from support.tools import BUILD, PLUMBLINE, need, run

VM = BUILD / "vm"
MACHINES = {
    "x86_64": ("amd64", "ttyS0", "-accel tcg,thread=single -cpu max"),
    "aarch64": ("arm64", "ttyAMA0", "-accel tcg -M virt -cpu max,pauth-impdef=on"),
}
# One CPU of 240, a disk, and QEMU's monitor on the second serial port, by which a job adds CPUs.
SERVER = ("-smp 1,maxcpus=240 -drive file=disk,if=virtio,format=raw -serial mon:stdio "
          "-monitor unix:monitor,server=on,wait=off -serial unix:monitor")
# Each folder of /jobs holds a script and its programs. The serial console is the only way out.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
dmesg -n 1
# Emulated interrupts are slow, and the kernel would answer by lowering its limit on sample rates.
echo 0 > /proc/sys/kernel/perf_cpu_time_max_percent
echo "guest: $(uname -m) $(uname -r)"
for job in $(ls /jobs | sort -n); do
    cd /jobs/$job
    ls > /tmp/given
    PLUMBLINE=/bin/plumbline sh -e script > output 2>&1
    echo $? > status
    xargs rm < /tmp/given
done
echo "results: begin"
tar cz -C /jobs . | base64
echo "results: end"
poweroff -f
"""


@dataclass(frozen=True)
class Job:
    """A shell script. It runs in a folder with `programs`, and finds Plumbline as $PLUMBLINE."""
    script: str
    programs: tuple = ()


@dataclass(frozen=True)
class Guest:
    arch: str
    series: str
    is_server: bool = False

    def __str__(self):
        return f"{self.arch}-linux-{self.series}" + "-server" * self.is_server

    @property
    def fetched(self):
        return VM / MACHINES[self.arch][0]

    def add_libraries(self, program, root):
        """Copy the loader and the libraries that a program needs, and those that they need."""
        system = self.fetched / "root" if self.arch == "aarch64" else VM.anchor
        places = [f"lib/{self.arch}-linux-gnu", f"usr/lib/{self.arch}-linux-gnu"]
        headers = run("readelf", "--dynamic", "--program-headers", "--wide", program).stdout
        for loader in re.findall(r"interpreter: /(.*)\]", headers):
            (root / loader).parent.mkdir(exist_ok=True)
            shutil.copy(f"{system}/{loader}", root / loader)
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", headers):
            if not (root / "lib" / name).exists():
                found = next(path for place in places
                             if (path := VM / system / place / name).exists())
                self.add_libraries(shutil.copy(found, root / "lib" / name), root)

    def make_initramfs(self, jobs, folder):
        root = folder / "root"
        for name in ("bin", "lib", "proc", "sys", "dev", "tmp"):
            (root / name).mkdir(parents=True)
        (root / "init").write_text(INIT)
        (root / "init").chmod(0o755)
        shutil.copy(self.fetched / "root/bin/busybox", root / "bin")
        plumbline = VM / "aarch64/plumbline" if self.arch == "aarch64" else PLUMBLINE
        self.add_libraries(shutil.copy(plumbline, root / "bin/plumbline"), root)
        if self.is_server:
            shutil.copytree(self.fetched / f"modules-{self.series}", root / "modules")
            (folder / "disk").write_bytes(bytes(8 << 20))
        for number, job in enumerate(jobs):
            place = root / f"jobs/{number}"
            place.mkdir(parents=True)
            (place / "script").write_text(job.script)
            for program in job.programs:
                self.add_libraries(program.build(place, self.arch), root)
        run("sh", "-c", "find . | cpio --quiet -o -H newc > ../initramfs", cwd=root)
        shutil.rmtree(root)
        return folder / "initramfs"

    def run(self, jobs, folder):
        """Run the jobs in one boot. Returns the guest's `uname`, and each job's folder."""
        need(f"qemu-system-{self.arch}", "cpio")
        kernel = self.fetched / f"kernel-{self.series}"
        if not kernel.exists():
            pytest.skip("the guests' kernels are missing: run `make test-vm`")
        _, console, options = MACHINES[self.arch]
        options += " " + (SERVER if self.is_server else "-smp 2")
        text = run(f"qemu-system-{self.arch}", *options.split(), "-m", 1024,
                   "-nographic", "-no-reboot", "-nic", "none", "-kernel", kernel,
                   "-initrd", self.make_initramfs(jobs, folder),
                   "-append", f"console={console} quiet panic=-1", input="", cwd=folder,
                   timeout=1200).stdout
        results = re.search(r"guest: (.*?)\n.*results: begin(.*)results: end", text, re.DOTALL)
        assert results, text[-4000:]
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(results[2]))) as archive:
            archive.extractall(folder)
        return results[1], {job: folder / str(number) for number, job in enumerate(jobs)}


GUESTS = [Guest("aarch64", "6.1"), Guest("x86_64", "6.1"), Guest("x86_64", "6.12"),
          Guest("x86_64", "6.1-oldest", is_server=True)]
