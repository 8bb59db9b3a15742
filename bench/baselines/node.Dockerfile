# The image of a bare pod: a Node app with its packages installed, on the image that its function runs in.
ARG RUNTIME_IMAGE
FROM ${RUNTIME_IMAGE}
COPY app /srv/app
WORKDIR /srv/app
