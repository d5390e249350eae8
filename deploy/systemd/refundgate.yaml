# One process on SQLite and the embedded Temporal server, behind a proxy on the
# same machine. Change public_url and the shop's two URLs.
listen: 127.0.0.1:8080
public_url: https://refunds.shop.example
behind_proxy: true
data_dir: /var/lib/refundgate

temporal:
  listen: 127.0.0.1:7233
metrics:
  listen: 127.0.0.1:9090

tenants:
  default:
    orders:
      kind: http
      url: https://shop.example/refundgate
      read_token_env: ORDERS_TOKEN
    payments:
      kind: http
      url: https://shop.example/refundgate
      read_token_env: PAYMENTS_READ_TOKEN
      write_token_env: PAYMENTS_WRITE_TOKEN
