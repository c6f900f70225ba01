format: 1
settings:
  DELAY_REBALANCE_TIME: 10m
  FAULT_ZONE_TYPE: zone
  INSTANCE_CAPACITY_KEYS:
    - CPU
    - DISK
  STATE_TRANSITION_THROTTLE_CONFIGS:
    - instance:load_balance=2
  TIMEOUT:
    OFFLINE.SLAVE: 1h30m
  TOPOLOGY: /zone/host
  TOPOLOGY_AWARE_ENABLED: true
  owner: Zoë's team
instances:
  a_7001:
    tags: ["no", ssd]
    domain: zone=east,host=a
    capacity: {CPU: 16, DISK: 4000}
  b_7001:
    tags: [ssd]
    domain: zone=west,host=b
resources:
  cache:
    model: Cache
    mode: CUSTOMIZED
    partitions:
      - eu
    replicas: 1
    placement:
      eu: {a_7001: WARM}
  locks:
    model: LeaderStandby
    mode: SEMI_AUTO
    partitions: 2
    replicas: 2
    placement:
      locks_0: [a_7001, b_7001]
      locks_1: [b_7001, a_7001]
  orders:
    model: MasterSlave
    mode: FULL_AUTO
    partitions: 10
    replicas: 2
    settings:
      INSTANCE_GROUP_TAG: ssd
      MIN_ACTIVE_REPLICAS: 1
    config:
      MONITORING_DISABLED: false
    weights:
      DEFAULT: {CPU: 1, DISK: 10}
      orders_3: {CPU: 1, DISK: 1400}
holds:
  FAST_SCAN:
    revision: 0
    reason: rolling 2.0 back
secondaries:
  standby:
    cluster: shop
    connect: 127.0.0.1:1/prod
    required: true
    copyOf: .
    preference: 1
    queryTimeout: 2s
models:
  Cache:
    initial: OFFLINE
    states:
      - {name: WARM, count: R}
      - {name: OFFLINE}
      - {name: DROPPED}
    transitions:
      - OFFLINE-WARM
      - WARM-OFFLINE
