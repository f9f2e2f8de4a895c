#!/bin/bash
# Writes what this version promises into tests/compat/VERSION. Run it as root, once for each release.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
if [[ $$ != 1 ]]; then
	exec unshare --pid --fork --mount-proc --uts "$0"
fi

# The fixtures name no real host, path or cgroup.
hostname fixture
mkdir -p /tmp/fixture
mount -t tmpfs none /tmp/fixture
cd /tmp/fixture
cp -r "$root"/{build/plumbline,include} "$root"/tests/programs/{spin.h,everyday.c,workload.c} .
gcc -O2 -g -Iinclude -pthread everyday.c -o everyday
gcc -O2 -g workload.c -o workload
mkdir heap && cp "$root"/tests/programs/heap/steps.c heap
gcc -O2 -g heap/steps.c -o steps
mkdir -p out/sessions
cp "$root"/configs/*.yaml out/sessions

echo 'labels: [{name: Serving, prefixes: [serve]}]' >labels.yaml
./plumbline record -q --no-kernel-stacks -c labels.yaml -o out/profile.json.gz -o out/profile.jslb.gz \
	./everyday
./plumbline record -q --no-kernel-stacks --no-off-cpu -o out/old.jslb.gz ./workload 300 0
./plumbline record -q --no-kernel-stacks --no-off-cpu -o out/new.jslb.gz ./workload 300 100
echo leak hold drop | OTEL_SERVICE_NAME=shop ./plumbline record -q --no-kernel-stacks --heap \
	-e page-faults -F 100 -o out/memory.jslb.gz ./steps >/dev/null
setsid sh -c './workload 1000000 & while :; do ./workload 10 0; done' &
./plumbline daemon -q --no-kernel-stacks -p $! -F 100 --window 500ms -d 1200ms --store store \
	--control-socket /tmp/fixture/control
kill -- -$!
mkdir out/store
cp store/*.jslb.gz out/store

cd out
for profile in *.gz; do
	../plumbline convert "$profile" -o ../plain.json
	cgroup=$(jq -r '.plumbline.processes[0].cgroup' ../plain.json)
	sed -i "s|\"$cgroup\"|\"/fixture\"|g; s|Linux $(uname -r)|Linux|g" ../plain.json
	../plumbline convert ../plain.json -o "$profile"
done
# Converting would undo a window's layout, so its text is replaced in place, padded with spaces.
for window in store/*; do
	gunzip "$window"
	CGROUP=$cgroup SYSTEM="Linux $(uname -r) $(uname -m)" perl -0777 -pi -e '
		s/"\Q$ENV{CGROUP}\E"/sprintf "%-*s", length $&, q("\/")/ge;
		s/"\Q$ENV{SYSTEM}\E"/sprintf "%-*s", length $&, q("Linux")/ge' "${window%.gz}"
	gzip --no-name "${window%.gz}"
done
../plumbline report --json -n 3 profile.json.gz >report.json
../plumbline report --json -n 3 --function serve profile.json.gz >function.json
../plumbline report --json -n 3 --diff old.jslb.gz new.jslb.gz >diff.json
../plumbline report --json -n 3 --measure retained --group-by service memory.jslb.gz >memory.json
../plumbline report --json -n 3 --measure page-faults memory.jslb.gz >faults.json
../plumbline convert profile.json.gz -o profile.folded -o profile.otlp.gz
# Only hours that are over are packed.
gcc -shared -fPIC "$root"/tests/programs/stepped_clock.c -o ../clock.so
echo 7200 >step
cp -r store packed && LD_PRELOAD=../clock.so ../plumbline compact --store packed
cp -r store thinned && LD_PRELOAD=../clock.so ../plumbline compact --store thinned --thin-after 1s
rm step
../plumbline report --json --store packed --show trend --group-by service >trend.json
../plumbline extract --store store -o store.folded
for session in sessions/*.yaml; do
	../plumbline check -c "$session" >"${session%.yaml}.effective"
done
for command in $(../plumbline --help | awk '/^  [a-z]/ { print $1 }'); do
	../plumbline "$command" --usage | tr '\n' ' ' | tr -s ' '
	echo
done >usage.txt
chmod -R a+rX .
release=$root/tests/compat/$(../plumbline --version | cut -d ' ' -f 2)
rm -rf "$release"
cp -r . "$release"
