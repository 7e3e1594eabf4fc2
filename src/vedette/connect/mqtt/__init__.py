"""MQTT: the embedded broker, links to other brokers, and alerts for Home Assistant."""
