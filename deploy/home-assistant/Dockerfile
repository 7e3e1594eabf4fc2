FROM python:3.11-slim

ARG BUILD_VERSION BUILD_ARCH
LABEL io.hass.type="app" io.hass.version="$BUILD_VERSION" io.hass.arch="$BUILD_ARCH"

# Vedette's wheel, from `pip wheel --no-deps --wheel-dir deploy/home-assistant .`
COPY vedette-*.whl /wheel/
# The kernels are compiled here, for any processor of the architecture, and are kept with the package.
ENV NUMBA_CPU_NAME=generic
RUN pip install --no-cache-dir "$(echo /wheel/*.whl)[vision]" && vedette compile && rm -r /wheel

ENV VEDETTE_DATA=/data/folder HOME=/data
CMD ["sh", "-c", "touch /config/vedette.toml && exec vedette serve --host 0.0.0.0 --config /config/vedette.toml"]
