FROM rust:1.95-bookworm AS build
WORKDIR /firesteel
COPY . .
RUN cargo build --release --locked --package firesteel

FROM gcr.io/distroless/cc-debian12
COPY --from=build /firesteel/target/release/firesteel /usr/bin/firesteel
USER 65532:65532
ENTRYPOINT ["firesteel"]
CMD ["run"]
