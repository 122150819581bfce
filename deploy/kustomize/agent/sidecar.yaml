apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      labels:
        loopwatch/monitor: loopwatch
    spec:
      initContainers:
        # A start-up probe would hold the application back, and a readiness probe would count as
        # its own.
        - name: loopwatch
          restartPolicy: Always
          args: [agent, --supervise]
          env:
            - {name: LOOPWATCH_CONFIG, value: /etc/loopwatch/loopwatch.yaml}
            - {name: LOOPWATCH_LISTEN, value: "[::]:9473"}
            - {name: LOOPWATCH_RUNTIME_DIR, value: /loopwatch}
          ports:
            - {name: loopwatch, containerPort: 9473}
          livenessProbe:
            exec:
              command: [/usr/local/lib/loopwatch/loopwatch-liveness, "9473", /healthz]
            periodSeconds: 60
            timeoutSeconds: 30
          image: loopwatch:0.1.0
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 20m, memory: 32Mi}
            limits: {cpu: 500m, memory: 256Mi}
          volumeMounts:
            - {name: loopwatch, mountPath: /loopwatch}
            - {name: loopwatch-config, mountPath: /etc/loopwatch, readOnly: true}
      volumes:
        - name: loopwatch
          emptyDir: {medium: Memory, sizeLimit: 32Mi}
        - name: loopwatch-config
          configMap: {name: loopwatch, optional: true}
