description: The API
labels: {team: shop}
annotations: {example.com/owner: "on"}
client: tool
clientVersion: v1
ingress: INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER
launchStage: BETA
binaryAuthorization: {useDefault: true, breakglassJustification: outage}
scaling: {minInstanceCount: 2, maxInstanceCount: 7, scalingMode: MANUAL, manualInstanceCount: 0}
invokerIamDisabled: true
defaultUriDisabled: true
iapEnabled: true
sshEnabled: false
multiRegionSettings: {regions: [us-east1, us-west1], multiRegionId: m1}
customAudiences: [a, b]
functionalType: FUNCTIONAL_TYPE_MCP_SERVER
buildConfig:
  sourceLocation: gs://src/a.zip
  functionTarget: Handle
  imageUri: built
  baseImage: base
  enableAutomaticUpdates: true
  workerPool: pool
  environmentVariables: {A: "1"}
  serviceAccount: builder
traffic:
  - {type: TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST, percent: 90}
  - {type: TRAFFIC_TARGET_ALLOCATION_TYPE_REVISION, revision: api-00001-abc, percent: 10, tag: old}
template:
  labels: {tier: back}
  annotations: {example.com/note: hello}
  client: tool
  clientVersion: v2
  scaling: {minInstanceCount: 1, maxInstanceCount: 5, cpuUtilization: 0.6, concurrencyUtilization: 0.7}
  vpcAccess:
    connector: connector
    egress: ALL_TRAFFIC
    networkInterfaces: [{network: "n", subnetwork: s, tags: [t]}]
  timeout: 90s
  serviceAccount: api@acme-prod.iam.gserviceaccount.com
  executionEnvironment: EXECUTION_ENVIRONMENT_GEN2
  encryptionKey: key
  encryptionKeyRevocationAction: SHUTDOWN
  encryptionKeyShutdownDuration: 7200s
  maxInstanceRequestConcurrency: 40
  serviceMesh: {mesh: mesh}
  sessionAffinity: true
  healthCheckDisabled: true
  nodeSelector: {accelerator: nvidia-l4}
  gpuZonalRedundancyDisabled: true
  workloadIdentityConfig: {identity: id, identityType: IDENTITY_TYPE_AGENT_IDENTITY, identityCertificateEnabled: true}
  ambientNetworking: {enabled: true, ambientScope: AMBIENT_SCOPE_GLOBAL}
  sandboxes: {templates: [{name: box, image: box}]}
  containers:
    - {name: proxy, image: proxy, sandboxLauncher: true, resources: {startupCpuBoost: true}}
    - name: app
      image: app
      baseImageUri: go126
      sourceCode: {cloudStorageSource: {bucket: src, object: dir/a.tgz, generation: 12}}
      command: [serve]
      args: [-v]
      workingDir: /srv
      dependsOn: [proxy]
      env:
        - {name: PLAIN, value: "010"}
        - {name: OURS, valueSource: {secretKeyRef: {secret: db, version: "3"}}}
        - {name: THEIRS, valueSource: {secretKeyRef: {secret: projects/other/secrets/db, version: latest}}}
      ports: [{name: h2c, containerPort: 9000}]
      resources: {limits: {cpu: "4"}, startupCpuBoost: true}
      volumeMounts: [{name: files, mountPath: /files, subPath: a}, {name: cloudsql, mountPath: /cloudsql}]
      startupProbe: {tcpSocket: {port: 9000}}
      livenessProbe: {periodSeconds: 5, httpGet: {path: /live}}
      readinessProbe: {grpc: {service: ready}}
  volumes:
    - {name: keys, secret: {secret: projects/other/secrets/db, defaultMode: 256, items: [{version: "1", path: key, mode: 288}]}}
    - {name: scratch, emptyDir: {medium: MEMORY, sizeLimit: 1Gi}}
    - {name: plain, emptyDir: {}}
    - {name: share, nfs: {server: 10.0.0.2, path: /share, readOnly: true}}
    - {name: files, gcs: {bucket: files, readOnly: true, mountOptions: [implicit-dirs, uid=1]}}
    - {name: cloudsql, cloudSqlInstance: {instances: ["p:r:a", "p:r:b"]}}
