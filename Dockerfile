# The output is plain JavaScript, so these two stages need no emulation for another architecture.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src ./src
RUN npm run build && chmod +x dist/cli/main.js && mkdir bin && ln -s ../dist/cli/main.js bin/mooring

FROM --platform=$BUILDPLATFORM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
LABEL org.opencontainers.image.title=mooring org.opencontainers.image.licenses=Apache-2.0
ENV NODE_ENV=production PATH=/app/bin:$PATH
WORKDIR /app
COPY package.json LICENSE ./
COPY --from=dependencies /app/node_modules ./node_modules
COPY --from=build /app/dist ./dist
COPY --from=build /app/bin ./bin
# A number, so that the kubelet can verify runAsNonRoot. The files stay root's, and nothing is written.
USER 1000:1000
EXPOSE 9443 9090
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve"]
