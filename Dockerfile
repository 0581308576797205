FROM python:3.11-slim-bookworm

# For the sources that are repositories: git knows credential helpers, and needs ssh for such addresses.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1
WORKDIR /src
COPY requirements.txt ./
RUN pip install -r requirements.txt
COPY pyproject.toml README.md ./
COPY agent agent
COPY bot bot
COPY migrations migrations
RUN pip install --no-deps .

RUN useradd --create-home --uid 1000 footnote \
    && install --directory --owner footnote /cache /config \
    && install --directory --owner footnote --mode 700 /data
USER footnote
# footnote.toml is read from the working folder. Downloaded models go to the cache.
WORKDIR /config
ENV FOOTNOTE_HOME=/data XDG_CACHE_HOME=/cache PORT=8000
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["footnote"]
CMD ["run"]
