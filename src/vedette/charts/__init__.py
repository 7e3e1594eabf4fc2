"""Charts of readings and alerts, for notebooks, reports and pages. Plotly and Jinja load on first use."""
