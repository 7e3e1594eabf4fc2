"""Read-only InfluxQL, for Grafana and for InfluxDB's clients."""
