# The cases of shop.yaml, for `refundgate policy test`.
defaults:
  requested_at: 2026-12-10T09:00:00Z
  order:
    id: A123
    customer_id: u7
    status: delivered
    currency: USD
    paid: 1365.00
    delivered_at: 2026-12-04T15:00:00Z
    items:
      - {id: cable, quantity: 3, unit_price: 12.00, attributes: {opened: false}}
      - {id: headphones, quantity: 1, unit_price: 129.00, attributes: {opened: true}}
      - {id: laptop, quantity: 1, unit_price: 1200.00, attributes: {opened: false}}
    payment_methods:
      - {id: card, kind: card, original: true}
      - {id: voucher, kind: gift_card}
  request:
    reason: not needed
    items: [{id: cable, quantity: 1}]

cases:
  - name: a small unopened item is paid at once
    expect: {route: auto, amount: 12.00 USD, reasons: [small]}

  - name: two of them are no longer small
    request: {items: [{id: cable, quantity: 2}]}
    expect: {route: review, amount: 24.00 USD, reasons: [no_matching_rule]}

  - name: asking for them one at a time gains nothing
    order: {refunded: 12.00}
    expect: {route: review, reasons: [running_total]}

  - name: an opened item is reviewed, however little is asked
    request: {items: [{id: headphones, quantity: 1}], amount: 5.00}
    expect: {route: review, reasons: [opened-item], approvals: 1}

  - name: an amount alone is judged on every item
    request: {items: [], amount: 5.00}
    expect: {route: review, reasons: [opened-item]}

  - name: a large refund needs two people from finance
    request: {items: [{id: laptop, quantity: 1}]}
    expect: {route: review, reasons: [large], approvals: 2, roles: [finance]}

  - name: the last moment of the window is inside it
    requested_at: 2027-01-03T15:00:00Z
    expect: {route: auto}

  - name: a second later is too late
    requested_at: 2027-01-03T15:00:01Z
    expect: {route: deny, reasons: [window]}

  - name: with no delivery date, a person checks the window
    order: {delivered_at: null}
    expect: {route: review, unverified: [window]}

  - name: a voucher is not what the customer paid with
    request: {destination: voucher}
    expect: {route: review, reasons: [destination_not_original]}

  - name: after a rejection, a smaller request is reviewed
    earlier: [{status: rejected, amount: 129.00 USD, ago: 48h}]
    expect: {route: review, reasons: [recently_rejected]}

  - name: a customer may reach the daily amount
    usage: {daily-auto: {amount: 48.00 USD}}
    expect: {route: auto}

  - name: a cent past it brings in a person
    usage: {daily-auto: {amount: 48.01 USD}}
    expect: {route: review, reasons: [daily-auto]}

  - name: the shop stops at its daily count
    usage: {daily-cap: {count: 5000}}
    expect: {route: deny, reasons: [daily-cap]}

  - name: another customer cannot refund the order
    request: {customer_id: u8}
    expect: {route: deny, reasons: [order_not_found]}
