# A build from start to end. Its thousands of short processes share one track for each tool.
#   sudo plumbline record -c configs/build.yaml
name: build
targets:
  command: [make, -j8]
  environment:
    CCACHE_DISABLE: "1"
sampling:
  rate: 250
tracks:
  merge_by_name: true
symbols:
  detail: functions
output: ["{name}.jslb.gz", "{name}.html"]
