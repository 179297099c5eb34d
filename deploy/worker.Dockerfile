# Build from the repository's root: docker build -f deploy/worker.Dockerfile .
FROM golang:1.26.8-alpine3.24 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/worker ./cmd/starter

FROM alpine:3.23.4
COPY --from=build /out/ /usr/local/bin/
# A new volume takes its owner from the folder that it is mounted on.
RUN mkdir /var/lib/toolloop && chown 65532:65532 /var/lib/toolloop
USER 65532:65532
ENTRYPOINT ["worker"]
CMD ["--config", "/etc/toolloop/toolloop.yaml"]
