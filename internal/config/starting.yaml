# Refundgate's configuration. It holds no secret, only the names of the
# environment variables that do. docs/configuration.md lists every key.
listen: 127.0.0.1:8080
data_dir: ./data

temporal:
  listen: 127.0.0.1:7233 # the embedded server; for a cluster, give `address` in its place

tenants:
  default:
    # The sandbox has sample orders, and moves no real money.
    orders: {kind: sandbox}
    payments: {kind: sandbox}

    # For your own shop, replace the two lines above with these:
    # orders:
    #   kind: http
    #   url: https://shop.example/refundgate
    #   read_token_env: ORDERS_TOKEN
    # payments:
    #   kind: http
    #   url: https://shop.example/refundgate
    #   read_token_env: PAYMENTS_READ_TOKEN
    #   write_token_env: PAYMENTS_WRITE_TOKEN
