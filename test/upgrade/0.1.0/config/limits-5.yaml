store: { url: "redis://valkey:6379" } # rediss:// for TLS, with ca_file if need be
signing_keys: [gateway.jwk] # remit keygen --out gateway.jwk
