FROM python:3.11-slim

ARG EXTRAS=vision
COPY pyproject.toml requirements.lock README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/requirements.lock "/source[$EXTRAS]" \
    && rm -r /source \
    && useradd --uid 1000 --groups dialout,video vedette \
    && install --directory --owner vedette /data

# Compiled kernels and fetched models stay in the volume, beside the data folder.
ENV VEDETTE_DATA=/data/folder HOME=/data NUMBA_CACHE_DIR=/data/kernels
USER vedette
VOLUME /data
EXPOSE 8470 1883
ENTRYPOINT ["vedette"]
CMD ["serve", "--host", "0.0.0.0"]
