"""Learning from what people say: verdicts on alerts, and events that they mark as missed."""
