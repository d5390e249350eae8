# From the repository's root:
#
#   docker build -f deploy/Dockerfile --build-arg VERSION=$(git describe --always) -t refundgate .

FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /refundgate ./cmd/refundgate

FROM alpine:3.24
RUN apk add --no-cache ca-certificates tzdata \
 && addgroup -g 10001 refundgate \
 && adduser -u 10001 -G refundgate -D -H refundgate \
 && install -d -o refundgate -g refundgate -m 700 /var/lib/refundgate
COPY --from=build /refundgate /usr/local/bin/refundgate

# A number, since Kubernetes cannot tell that a name is not root.
USER 10001:10001
WORKDIR /var/lib/refundgate
ENV REFUNDGATE_CONFIG=/etc/refundgate/refundgate.yaml
EXPOSE 8080 9090
ENTRYPOINT ["refundgate"]
CMD ["serve"]
