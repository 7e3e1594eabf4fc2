name: Vedette
slug: vedette
version: "0.2.0"
description: Monitoring that learns what normal is
arch: [aarch64, amd64]
startup: application
timeout: 120
backup: cold
uart: true
webui: "http://[HOST]:[PORT:8470]/"
watchdog: "http://[HOST]:[PORT:8470]/health"
environment:
  VEDETTE_HOSTNAME: homeassistant.local
ports:
  8470/tcp: 8470
  1883/tcp: null
ports_description:
  8470/tcp: Pages and API
  1883/tcp: Vedette's own MQTT broker. Leave it off if you run Mosquitto.
map:
  - type: app_config
    read_only: false
