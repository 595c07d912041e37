# NODE_IMAGE is any Debian-based image with Node 24 and npm. OPA_IMAGE is any image with a static /opa.
ARG NODE_IMAGE=node:24-bookworm-slim
ARG OPA_IMAGE=openpolicyagent/opa:1.17.0-static

FROM ${OPA_IMAGE} AS opa

FROM ${NODE_IMAGE} AS base
# Node reaps only the children that it started. tini, as process 1, reaps those that a stdio server leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin remit \
    && install -d -o remit -g root -m 0770 /var/lib/remit \
    && install -d /etc/remit \
    && ln -s /opt/remit/dist/cli/bin.cjs /usr/local/bin/remit \
    && find / -xdev -type f -perm /6000 -exec chmod a-s {} +

# All that npm downloads is in this stage, which a change to the source leaves cached.
FROM base AS packages
# stdio MCP servers to put on PATH, as npm packages with spaces between them. Pin their versions. Install scripts do not run.
ARG SERVERS=""
WORKDIR /src
COPY package.json package-lock.json ./
# Behind a proxy with its own CA, pass --secret id=ca,src=FILE. Only the dev dependencies that compiling needs are fetched.
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca; fi \
    && export npm_config_ignore_scripts=true npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true \
    && npm pkg delete devDependencies \
    && mkdir -p /opt/remit /opt/servers \
    && cp package.json package-lock.json /opt/remit/ \
    && npm ci --prefix /opt/remit --omit=dev \
    && npm install --prefix /opt/compiler $(node -p \
      "['typescript', 'esbuild', '@types/node', 'preact'].map((it) => it + '@' + require('./package-lock.json').packages['node_modules/' + it].version).join(' ')") \
    && if [ -n "$SERVERS" ]; then npm install --prefix /opt/servers $SERVERS; fi \
    && rm -rf /root/.npm

FROM packages AS build
COPY . .
# Packed as for npm, so that the image holds what the package holds. Types are checked in CI, which has all their packages.
RUN cp -R /opt/remit/node_modules /opt/compiler/node_modules . \
    && node build/compile.ts --noCheck \
    && npm pkg delete scripts devDependencies \
    && npm pack --silent \
    && tar -xzf remit-gateway-*.tgz --strip-components 1 --no-same-owner -C /opt/remit \
    && rm /opt/remit/package-lock.json \
    && chmod -R a+rX /opt/remit

FROM base
LABEL org.opencontainers.image.title="Remit" \
      org.opencontainers.image.description="An MCP gateway that enforces signed delegation tokens" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=opa /opa /usr/local/bin/opa
COPY --from=packages /opt/servers /opt/servers
COPY --from=build /opt/remit /opt/remit
ENV NODE_ENV=production HOME=/tmp PATH=${PATH}:/opt/servers/node_modules/.bin
# Node would size its young generation by the memory that it sees, and on a large machine keep far more garbage.
ENV NODE_OPTIONS=--max-semi-space-size=16
# glibc would come to keep large blocks in its heap, where they leave holes that it cannot give back.
ENV MALLOC_MMAP_THRESHOLD_=1048576
# A number, because a kubelet cannot tell whether a name is root.
USER 10001:10001
WORKDIR /etc/remit
EXPOSE 8787 8789
ENTRYPOINT ["tini", "--", "remit"]
CMD ["serve"]
