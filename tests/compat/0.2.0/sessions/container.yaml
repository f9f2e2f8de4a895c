# One container, chosen by its cgroup: `cat /proc/PID/cgroup` shows that of any process in it.
#   sudo plumbline record -c configs/container.yaml --cgroup /system.slice/docker-ID.scope
name: container
targets:
  cgroups: [/machine.slice]
  exclude:
    names: [pause, conmon]
duration: 1m
output: ["{name}-{time}.jslb.gz", "{name}-{time}.pb.gz"]
