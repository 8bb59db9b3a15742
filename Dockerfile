# The last target, `bundle`, is all that an installation needs. `python-runtime` adds Python functions, and
# `go-builder` Go functions. `node-runtime` and `shell-runtime` are smaller images for those functions' containers.
#
# Behind a private CA, add: --secret id=ca,src=FILE --build-arg NODE_EXTRA_CA_CERTS=/run/secrets/ca
ARG NODE_IMAGE=node:22-slim
ARG PYTHON_IMAGE=python:3.12-slim
# A program that uses cgo must be built on a C library no newer than NODE_IMAGE's.
ARG GO_IMAGE=golang:1-bookworm

# Node has its own list of authorities, so its slim image has none for the other programs that functions run.
FROM ${NODE_IMAGE} AS node-base
RUN mkdir -p /etc/ssl/certs && cd /etc/ssl/certs \
    && { [ -s ca-certificates.crt ] || node -p 'tls.rootCertificates.join("\n")' >ca-certificates.crt; }

FROM node-base AS production-dependencies
ARG NODE_EXTRA_CA_CERTS
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN --mount=type=secret,id=ca --mount=type=cache,target=/root/.npm \
    npm ci --omit=dev --ignore-scripts --prefer-offline

FROM ${NODE_IMAGE} AS build
ARG NODE_EXTRA_CA_CERTS
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN --mount=type=secret,id=ca --mount=type=cache,target=/root/.npm \
    npm ci --ignore-scripts --prefer-offline
COPY . .
RUN node scripts/build.mjs

FROM node-base AS node-runtime
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/dist/api dist/api
COPY --from=build /app/dist/runtime dist/runtime
USER 1000:1000
EXPOSE 8888
CMD ["node", "--expose-internals", "/app/dist/runtime/node/main.js"]

FROM node-runtime AS shell-runtime
CMD ["node", "/app/dist/runtime/shell/main.js"]

FROM ${GO_IMAGE} AS go-builder
COPY --from=node-base /usr/local/bin/node /usr/local/bin/
COPY --from=node-runtime /app /app
USER 1000:1000
CMD ["node", "/app/dist/runtime/builder/go/main.js"]

FROM ${PYTHON_IMAGE} AS python-runtime
ARG NODE_EXTRA_CA_CERTS
WORKDIR /app
COPY src/runtime/python/requirements.txt ./
RUN --mount=type=secret,id=ca \
    python3 -m pip install --no-cache-dir ${NODE_EXTRA_CA_CERTS:+--cert "$NODE_EXTRA_CA_CERTS"} -r requirements.txt
COPY src/runtime/python dist/runtime/python
COPY src/runtime/builder/python dist/runtime/builder/python
# The root is read-only in a pod, so bytecode that is not made now is made at every start.
RUN python3 -m compileall -q dist
# A function with a `command` is handed over to this program.
COPY --from=node-base /usr/local/bin/node /usr/local/bin/
COPY --from=build /app/package.json ./
COPY --from=build /app/dist/runtime/server dist/runtime/server
USER 1000:1000
EXPOSE 8888
CMD ["python3", "/app/dist/runtime/python/main.py"]

FROM production-dependencies AS bundle
RUN ln -s /app/dist/main.js /usr/local/bin/fission-bundle && ln -s /app/dist/cli/main.js /usr/local/bin/fission \
    && install -d -o 1000 -g 1000 /data
COPY LICENSE ./
COPY --from=build /app/dist dist
ENV FISSION_DATA_DIR=/data
USER 1000:1000
EXPOSE 31313 31314
# http-proxy calls util._extend, and the warning would be the only line of the log that is not JSON.
ENTRYPOINT ["node", "--disable-warning=DEP0060", "/app/dist/main.js"]
