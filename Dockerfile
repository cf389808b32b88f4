# docker build -t wholecall .
# docker run -p 127.0.0.1:8787:8787 -v wholecall:/data --stop-timeout 135 \
#   -e WHOLECALL_TOKEN -e WHOLECALL_UPSTREAM=https://api.openai.com/v1 wholecall
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/wholecall/wholecall/internal/app/version.release=$VERSION" \
      -o /out/wholecall ./cmd/wholecall \
 && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/wholecall /usr/local/bin/wholecall
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# This address is beyond loopback, so serve will ask for WHOLECALL_TOKEN.
ENV WHOLECALL_LISTEN=:8787 XDG_STATE_HOME=/data
EXPOSE 8787
VOLUME /data
ENTRYPOINT ["/usr/local/bin/wholecall"]
CMD ["serve"]
