# Continuous profiling of a server. plumbline.service reads this as /etc/plumbline/server.yaml.
#   sudo plumbline daemon -c configs/server.yaml
sampling:
  off_cpu: true
continuous:
  store:
    directory: /var/lib/plumbline
    max_size: 1GiB
    max_age: 7d
  triggers:
    cpu: 90%
    memory_pressure: 20%
    out_of_memory: true
  # listen: 127.0.0.1:7070
  # push: {url: "https://pyroscope.example.com", credentials_file: /etc/plumbline/credentials}
