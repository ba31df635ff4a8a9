# Wraps the tarball beside this file, which needs nothing else.
#
#   docker build -t prof .                          prof alone
#   docker build -t app-prof --build-arg BASE=app . prof added to the image `app`
ARG BASE=scratch
FROM ${BASE}
ADD prof-*-linux-x86_64.tar.gz /opt/
ENV PATH=/opt/prof/bin:${PATH}
ENTRYPOINT ["/opt/prof/bin/prof"]
