# Every role reads this file. Change public_url and the shop's two URLs.
listen: 0.0.0.0:8080
public_url: https://refunds.shop.example
behind_proxy: true
data_dir: /var/lib/refundgate

database: {url_env: DATABASE_URL}
temporal:
  address: temporal:7233
  namespace: refundgate
  ui_url: http://localhost:8233
audit: {key_env: AUDIT_KEY}
metrics:
  listen: 0.0.0.0:9090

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
