FROM python:3.11-slim

ARG BUILD_VERSION BUILD_ARCH
LABEL io.hass.type="app" io.hass.version="$BUILD_VERSION" io.hass.arch="$BUILD_ARCH"

# Vedette's wheel, from `pip wheel --no-deps --wheel-dir deploy/home-assistant .`
COPY vedette-*.whl /wheel/
RUN pip install --no-cache-dir "$(echo /wheel/*.whl)[vision]" && rm -r /wheel

ENV VEDETTE_DATA=/data/folder HOME=/data NUMBA_CACHE_DIR=/data/kernels
CMD ["sh", "-c", "touch /config/vedette.toml && exec vedette serve --host 0.0.0.0 --config /config/vedette.toml"]
