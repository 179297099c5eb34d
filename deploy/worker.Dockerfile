# Build from the repository's root: docker build -f deploy/worker.Dockerfile .
FROM golang:1.26.8-alpine3.24 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /worker ./cmd/worker

FROM alpine:3.23.4
COPY --from=build /worker /usr/local/bin/worker
USER 65532:65532
ENTRYPOINT ["worker"]
CMD ["--config", "/etc/toolloop/toolloop.yaml"]
