"""Where each part of an estate should run, on paper.

Placement is edge-ward, as in Rahman et al., "A Performance Study of High-End Fog and Fog Cluster in iFogSim"
(2019), and takes the largest parts first, as First Fit Decreasing does.

    estate, costs -> parts, routes -> placement
"""
