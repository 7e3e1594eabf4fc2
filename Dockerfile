FROM python:3.11-slim

ARG EXTRAS=vision
COPY pyproject.toml requirements.lock README.md LICENSE /source/
COPY src /source/src
# The kernels are compiled here, for any processor of the architecture, and are kept with the package.
ENV NUMBA_CPU_NAME=generic
RUN pip install --no-cache-dir --constraint /source/requirements.lock "/source[$EXTRAS]" \
    && vedette compile \
    && rm -r /source \
    && useradd --uid 1000 --groups dialout,video vedette \
    && install --directory --owner vedette /data

# Fetched models, and kernels that are compiled later, stay in the volume, beside the data folder.
ENV VEDETTE_DATA=/data/folder HOME=/data
USER vedette
VOLUME /data
EXPOSE 8470 1883
ENTRYPOINT ["vedette"]
CMD ["serve", "--host", "0.0.0.0"]
