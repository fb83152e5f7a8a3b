# The image that sweep --emit-job runs: docker build -t fleetsim:local .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /out/simulate ./cmd/simulate

FROM scratch
COPY --from=build /out/simulate /bin/simulate
ENV PATH=/bin
USER 65534
ENTRYPOINT ["simulate"]
