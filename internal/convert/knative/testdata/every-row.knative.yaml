apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: api
  namespace: acme-prod
  labels:
    cloud.googleapis.com/location: europe-west1
    run.googleapis.com/multi-region-id: m1
    team: shop
  annotations:
    apphub.cloud.google.com/functional-type: mcp-server
    example.com/owner: "on"
    run.googleapis.com/binary-authorization: default
    run.googleapis.com/binary-authorization-breakglass: outage
    run.googleapis.com/build-base-image: base
    run.googleapis.com/build-enable-automatic-updates: "true"
    run.googleapis.com/build-environment-variables: '{"A":"1"}'
    run.googleapis.com/build-function-target: Handle
    run.googleapis.com/build-image-uri: built
    run.googleapis.com/build-service-account: builder
    run.googleapis.com/build-source-location: gs://src/a.zip
    run.googleapis.com/build-worker-pool: pool
    run.googleapis.com/client-name: tool
    run.googleapis.com/client-version: v1
    run.googleapis.com/custom-audiences: '["a","b"]'
    run.googleapis.com/default-url-disabled: "true"
    run.googleapis.com/description: The API
    run.googleapis.com/iap-enabled: "true"
    run.googleapis.com/ingress: internal-and-cloud-load-balancing
    run.googleapis.com/invoker-iam-disabled: "true"
    run.googleapis.com/launch-stage: BETA
    run.googleapis.com/manualInstanceCount: "0"
    run.googleapis.com/maxScale: "7"
    run.googleapis.com/minScale: "2"
    run.googleapis.com/regions: us-east1,us-west1
    run.googleapis.com/scalingMode: manual
    run.googleapis.com/ssh-enabled: "false"
spec:
  template:
    metadata:
      labels:
        tier: back
      annotations:
        autoscaling.knative.dev/maxScale: "5"
        autoscaling.knative.dev/minScale: "1"
        example.com/note: hello
        run.googleapis.com/ambient-networking: "true"
        run.googleapis.com/ambient-scope: global
        run.googleapis.com/base-images: '{"app":"go126"}'
        run.googleapis.com/client-name: tool
        run.googleapis.com/client-version: v2
        run.googleapis.com/cloudsql-instances: p:r:a,p:r:b
        run.googleapis.com/container-dependencies: '{"app":["proxy"]}'
        run.googleapis.com/cpu-throttling: "false"
        run.googleapis.com/encryption-key: key
        run.googleapis.com/encryption-key-shutdown-hours: "2"
        run.googleapis.com/execution-environment: gen2
        run.googleapis.com/gpu-zonal-redundancy-disabled: "true"
        run.googleapis.com/health-check-disabled: "true"
        run.googleapis.com/identity: id
        run.googleapis.com/identity-certificate-enabled: "true"
        run.googleapis.com/identity-type: agent-identity
        run.googleapis.com/mesh: mesh
        run.googleapis.com/network-interfaces: '[{"network":"n","subnetwork":"s","tags":["t"]}]'
        run.googleapis.com/post-key-revocation-action-type: shut-down
        run.googleapis.com/scaling-concurrency-target: "0.7"
        run.googleapis.com/scaling-cpu-target: "0.6"
        run.googleapis.com/secrets: db-2:projects/other/secrets/db
        run.googleapis.com/sessionAffinity: "true"
        run.googleapis.com/sources: '{"app":"gs://src/dir/a.tgz#12"}'
        run.googleapis.com/startup-cpu-boost: "true"
        run.googleapis.com/vpc-access-connector: connector
        run.googleapis.com/vpc-access-egress: all-traffic
    spec:
      serviceAccountName: api@acme-prod.iam.gserviceaccount.com
      containerConcurrency: 40
      timeoutSeconds: 90
      nodeSelector:
        run.googleapis.com/accelerator: nvidia-l4
      containers:
        - name: proxy
          image: proxy
          sandboxLauncher: true
        - name: app
          image: app
          command:
            - serve
          args:
            - -v
          workingDir: /srv
          env:
            - name: PLAIN
              value: "010"
            - name: OURS
              valueFrom:
                secretKeyRef:
                  name: db
                  key: "3"
            - name: THEIRS
              valueFrom:
                secretKeyRef:
                  name: db-2
                  key: latest
          volumeMounts:
            - name: files
              mountPath: /files
              subPath: a
          ports:
            - name: h2c
              containerPort: 9000
          resources:
            limits:
              cpu: "4"
          startupProbe:
            tcpSocket:
              port: 9000
          livenessProbe:
            periodSeconds: 5
            httpGet:
              path: /live
          readinessProbe:
            grpc:
              service: ready
      sandboxes:
        templates:
          - name: box
            image: box
      volumes:
        - name: keys
          secret:
            secretName: db-2
            defaultMode: 256
            items:
              - key: "1"
                path: key
                mode: 288
        - name: scratch
          emptyDir:
            medium: Memory
            sizeLimit: 1Gi
        - name: plain
          emptyDir: {}
        - name: share
          nfs:
            server: "10.0.0.2"
            path: /share
            readOnly: true
        - name: files
          csi:
            driver: gcsfuse.run.googleapis.com
            readOnly: true
            volumeAttributes:
              bucketName: files
              mountOptions: implicit-dirs,uid=1
      runtimeClassName: run.googleapis.com/linux-base-image-update
  traffic:
    - latestRevision: true
      percent: 90
    - revisionName: api-00001-abc
      percent: 10
      tag: old
