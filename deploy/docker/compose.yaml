# Three masters, two workers and a load balancer at http://127.0.0.1:11000/oozie:
#   docker compose -f deploy/docker/compose.yaml up --build
# Every node has examples/ at /apps, so that file:///apps/... names an application.
# It is for trying Howdah out: nobody logs in, so only the containers' own network and this machine may reach it.
name: howdah

x-node: &node
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s

x-master: &master
  <<: *node
  environment:
    HOWDAH_INSECURE: "true"
    HOWDAH_PEERS: 1=master1:11000,2=master2:11000,3=master3:11000
  healthcheck:
    test: [CMD, curl, --silent, --fail, "http://127.0.0.1:11000/readyz"]
    interval: 5s
    start_period: 30s

x-worker: &worker
  <<: *node
  environment:
    HOWDAH_INSECURE: "true"
    HOWDAH_MASTERS: master1:11000,master2:11000,master3:11000

services:
  master1:
    <<: *master
    command: [master, --id, "1"]
    volumes: ["master1:/var/lib/howdah", "../../examples:/apps:ro"]
  master2:
    <<: *master
    command: [master, --id, "2"]
    volumes: ["master2:/var/lib/howdah", "../../examples:/apps:ro"]
  master3:
    <<: *master
    command: [master, --id, "3"]
    volumes: ["master3:/var/lib/howdah", "../../examples:/apps:ro"]
  worker1:
    <<: *worker
    command: [worker, --name, worker1]
    volumes: ["worker1:/var/lib/howdah", "../../examples:/apps:ro"]
  worker2:
    <<: *worker
    command: [worker, --name, worker2]
    volumes: ["worker2:/var/lib/howdah", "../../examples:/apps:ro"]
  balancer:
    image: haproxy:2.6
    restart: unless-stopped
    # It looks the masters' names up once, when it starts.
    depends_on:
      master1: {condition: service_healthy, restart: true}
      master2: {condition: service_healthy, restart: true}
      master3: {condition: service_healthy, restart: true}
    # On loopback only: whoever reaches this port can run commands on the workers.
    ports: ["127.0.0.1:11000:11000"]
    volumes: ["../haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]

volumes:
  master1:
  master2:
  master3:
  worker1:
  worker2:
