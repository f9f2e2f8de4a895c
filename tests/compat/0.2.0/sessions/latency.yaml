# Why are a service's requests slow? Where its threads run and wait, and who wakes them.
#   sudo plumbline record -c configs/latency.yaml
name: postgres
targets:
  names: ["postgres*"]
sampling:
  rate: 2000
  off_cpu: true
delay: 5s # time to start the load
duration: 30s
memory_limit: 1GiB
output: ["{name}-{time}.jslb.gz"]
