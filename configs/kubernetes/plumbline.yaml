# Plumbline on every node of a cluster. docs/fleets.md explains each step.
# Before you apply it, set the image and the URL to push to, and make the Secret `plumbline`.
apiVersion: v1
kind: Namespace
metadata:
  name: plumbline
  labels:
    # No stricter level allows hostPID.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: plumbline
  namespace: plumbline
data:
  server.yaml: |
    continuous:
      store: {directory: /var/lib/plumbline, max_size: 512MiB}
      listen: ":7070"
      listen_token_file: /run/secrets/plumbline/token
      push:
        url: http://pyroscope.pyroscope.svc:4040
        # protocol: otlp
        # credentials_file: /run/secrets/plumbline/credentials
        labels: {host: "${NODE_NAME}"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: plumbline
  namespace: plumbline
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: plumbline}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: plumbline}
    spec:
      # It sees the node's processes, and reaches their files through /proc. It needs no host
      # path, no host network, and nothing from the API server.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: plumbline
          image: registry.example.com/plumbline:VERSION
          args: [daemon, -c, /etc/plumbline/server.yaml]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports: [{name: http, containerPort: 7070}]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 5
          # A limit on CPU would cost samples just when the node is busiest.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            # Kubernetes gives capabilities to no other user.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - BPF
                - PERFMON
                - SYS_PTRACE
                - DAC_READ_SEARCH
                - CHECKPOINT_RESTORE
                - SYSLOG
                - IPC_LOCK
                # Where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu nodes:
                # - SYS_ADMIN
            # The runtimes' own profiles keep a container from reading other processes, and some
            # forbid bpf() and perf_event_open().
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: settings, mountPath: /etc/plumbline, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/plumbline, readOnly: true}
            - {name: store, mountPath: /var/lib/plumbline}
            - {name: control, mountPath: /run/plumbline}
      volumes:
        - {name: settings, configMap: {name: plumbline}}
        - {name: secrets, secret: {secretName: plumbline, defaultMode: 0400}}
        - {name: store, emptyDir: {sizeLimit: 1Gi}}
        - {name: control, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
