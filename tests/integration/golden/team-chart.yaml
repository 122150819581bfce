apiVersion: v1
kind: ConfigMap
metadata:
  name: loopwatch
  namespace: default
  labels:
    app.kubernetes.io/instance: loopwatch
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: loopwatch
data:
  loopwatch.yaml: 'log_format: json

    threshold: 100ms

    '
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
        loopwatch/monitor: loopwatch
      annotations: null
    spec:
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
      initContainers:
      - name: loopwatch-probes
        command:
        - cp
        - -RT
        - --remove-destination
        - /usr/local/lib/loopwatch
        - /loopwatch/probes
        image: localhost/loopwatch:test
        imagePullPolicy: IfNotPresent
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        resources:
          limits:
            cpu: 500m
            memory: 256Mi
          requests:
            cpu: 20m
            memory: 32Mi
        volumeMounts:
        - name: loopwatch
          mountPath: /loopwatch
      - name: loopwatch
        restartPolicy: Always
        args:
        - agent
        - --supervise
        env:
        - name: LOOPWATCH_CONFIG
          value: /etc/loopwatch/loopwatch.yaml
        - name: LOOPWATCH_LISTEN
          value: '[::]:9473'
        - name: LOOPWATCH_RUNTIME_DIR
          value: /loopwatch
        ports:
        - name: loopwatch
          containerPort: 9473
        livenessProbe:
          exec:
            command:
            - /usr/local/lib/loopwatch/loopwatch-liveness
            - '9473'
            - /healthz
          periodSeconds: 60
          timeoutSeconds: 30
        image: localhost/loopwatch:test
        imagePullPolicy: IfNotPresent
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        resources:
          limits:
            cpu: 500m
            memory: 256Mi
          requests:
            cpu: 20m
            memory: 32Mi
        volumeMounts:
        - name: loopwatch
          mountPath: /loopwatch
        - name: loopwatch-config
          mountPath: /etc/loopwatch
          readOnly: true
      containers:
      - name: app
        image: localhost/node:test
        env:
        - name: LOOPWATCH_RUNTIME_DIR
          value: /loopwatch
        - name: NODE_OPTIONS
          value: --require=/loopwatch/probes/register.cjs
        - name: LD_PRELOAD
          value: /loopwatch/probes/libloopwatch-preload.so
        livenessProbe:
          exec:
            command:
            - /loopwatch/probes/loopwatch-liveness
            - '9473'
            - /healthz/loops
          timeoutSeconds: 60
          failureThreshold: 3
          periodSeconds: 10
        resources:
          limits: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - name: loopwatch
          mountPath: /loopwatch
          readOnly: true
      volumes:
      - name: loopwatch
        emptyDir:
          medium: Memory
          sizeLimit: 32Mi
      - name: loopwatch-config
        configMap:
          name: loopwatch
          optional: true
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: loopwatch
  namespace: default
  labels:
    app.kubernetes.io/instance: loopwatch
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: loopwatch
spec:
  selector:
    matchLabels:
      loopwatch/monitor: loopwatch
  podMetricsEndpoints:
  - port: loopwatch
    interval: 15s
