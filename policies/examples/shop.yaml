# A small shop's policy. The strictest matching rule wins, whatever the order,
# and a refund that matches none is reviewed. Its cases are in shop.test.yaml.
name: example-shop
text: >-
  We take returns for 30 days after delivery. Small refunds for unopened items
  are paid at once, and a person looks at the rest, usually within three days.

expires_after: 72h
approval_valid_for: 1h

rules:
  - id: small
    when: refund.amount <= money("20.00 USD")
    then: auto
    message: Small refunds are paid at once.

  - id: opened-item
    when: refund.items.exists(i, i.attributes.opened)
    then: review
    message: An item has been opened, so a person checks the return.

  - id: large
    when: refund.amount > money("1000.00 USD")
    then: review
    approvals: 2
    role: finance
    message: Two people from finance approve refunds of more than 1000.00 USD.

  - id: window
    when: requested_at - order.delivered_at > duration("720h")
    then: deny
    message: Returns close 30 days after delivery. A faulty item may still be under its maker's warranty.

limits:
  - {id: daily-auto, per: customer, window: 24h, amount: 60.00 USD, then: review}
  - {id: daily-cap, per: tenant, window: 24h, count: 5000, then: deny}

bulk: {count: 20, total: 500.00 USD}
second_look: {auto: 5%, approved: 2%}
