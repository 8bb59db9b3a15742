# The image of a bare pod: a Python app with its packages installed, on the image that its function runs in.
ARG RUNTIME_IMAGE
FROM ${RUNTIME_IMAGE}
USER 0
COPY app /srv/app
WORKDIR /srv/app
# The bytecode that came with the packages is for the Python of the machine that installed them.
RUN python3 -m compileall -q -f .
USER 1000:1000
