# Everything on this machine for ten seconds, with a track for each CPU.
#   sudo plumbline record -c configs/machine.yaml
name: machine
targets:
  all: true
duration: 10s
tracks:
  per_cpu: true
output: ["{host}-{time}.jslb.gz"]
