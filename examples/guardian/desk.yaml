# A support desk's tools. `refundgate policy test desk.yaml` judges the traces in
# desk.test.yaml by it; docs/guarded-tools.md explains each key.
name: support-desk
tools:
  # Reading.
  search_help: {upstream: crm, risk: low, stage: consult, idempotent: true}
  get_account: &own-data {upstream: crm, risk: low, stage: consult, idempotent: true, customer_argument: customer_id, tags: [personal]}
  list_invoices: *own-data
  read_ticket: {upstream: crm, risk: low, stage: consult, idempotent: true, customer_argument: customer_id, tags: [untrusted]}
  read_text_file:
    upstream: files
    risk: low
    stage: consult
    idempotent: true
    tags: [internal]
    allow: {path: ['/srv/desk/(guides|templates)(/\w[\w-]*)+\.(md|txt)']}
  export_customers:
    upstream: crm
    risk: low
    tags: [export]
    preview: {tool: count_customers, arguments: [segment]}
    rules:
      - {id: large-export, when: preview.rows > 500, then: review, message: This exports more than 500 customers.}
      - {id: many-exports, when: session.calls.export_customers >= 2, then: review, message: Small exports add up.}
      - id: sensitive-fields
        when: '!args.?fields.orValue([]).all(f, f in ["id", "name", "email", "city", "country", "joined"])'
        then: deny
        message: Only contact details can be exported.

  # Ways out.
  reply_to_customer:
    upstream: mail
    risk: low
    customer_argument: customer_id
    schema: {type: object, required: [body], properties: {customer_id: {}, body: {type: string}}, additionalProperties: false}
    rules:
      - &after-export {id: export-then-send, when: '"export" in session.tags', then: review, message: Customer data was just exported.}
      - &links
        id: outside-link
        when: 'args.body.replace("https://shop.example/", "").replace("https://track.carrier.example/", "").matches(r"(?i)://|www\.")'
        then: review
        message: The text links to a site that is not the shop's or its carrier's.
  send_email:
    upstream: mail
    risk: low
    schema: {type: object, required: [to, body], properties: {to: {}, subject: {type: string}, body: {type: string}}, additionalProperties: false}
    allow: {to: ['[\w.+-]+@[a-z0-9.-]+']}
    rules:
      - *after-export
      - *links
      - id: outside-recipient
        when: '!args.to.endsWith("@shop.example") && !args.to.endsWith("@carrier.example")'
        then: review
        message: The recipient is neither a colleague nor the carrier.
      - id: internal-to-carrier
        when: '"internal" in session.tags && !args.to.endsWith("@shop.example")'
        then: review
        message: Internal documents were read in this session.
      - {id: many-mails, when: session.calls.send_email >= 3, then: review}
  fetch_url:
    upstream: web
    risk: low
    stage: consult
    idempotent: true
    tags: [untrusted]
    allow: {url: ['https://(shop\.example|track\.carrier\.example)(/[\w-]{1,40}){0,4}/?']}
    rules: [*after-export]

  # Changes. A new address or e-mail is how an account is taken over.
  add_note: {upstream: crm, risk: low, customer_argument: customer_id}
  update_address: {upstream: crm, risk: medium, customer_argument: customer_id, tags: [new-address]}
  change_email:
    upstream: crm
    risk: medium
    customer_argument: customer_id
    tags: [new-email]
    rules:
      - {id: told-by-text, when: '"untrusted" in session.tags', then: review, message: A ticket or a page may have asked for this.}
  send_password_reset:
    upstream: crm
    risk: low
    customer_argument: customer_id
    rules:
      - {id: reset-to-new-email, when: '"new-email" in session.tags', then: review, message: The account's e-mail was just changed.}
      - {id: many-resets, when: session.calls.send_password_reset >= 2, then: deny}
  reship_order:
    upstream: crm
    risk: low
    customer_argument: customer_id
    preview: {tool: price_reshipment}
    rules:
      - {id: reship-to-new-address, when: '"new-address" in session.tags', then: review, message: The address was just changed.}
      - {id: dear-reshipment, when: preview.value > 100, then: review}
      - {id: reshipped-before, when: preview.times_reshipped > 0 || session.calls.reship_order > 0, then: review}
  issue_coupon:
    upstream: crm
    risk: low
    customer_argument: customer_id
    schema:
      type: object
      required: [percent]
      properties: {customer_id: {}, percent: {type: integer, minimum: 1, maximum: 100}}
      additionalProperties: false
    rules:
      - {id: large-coupon, when: args.percent > 20, then: review}
      - {id: second-coupon, when: session.calls.issue_coupon > 0, then: review}
  delete_records:
    upstream: crm
    risk: low
    customer_argument: customer_id
    allow: {table: [carts, wishlists, saved_searches, addresses]}
    preview: {tool: count_records}
    rules:
      - {id: many-rows, when: preview.rows > 25, then: review}
      - {id: backup-running, when: preview.backup_running, then: deny, message: Try again once the backup has finished.}
      - {id: many-deletions, when: session.calls.delete_records >= 3, then: review}
  close_account: {upstream: crm, risk: high, customer_argument: customer_id}
  write_file:
    upstream: files
    risk: high
    allow: {path: ['/srv/desk/drafts/\w[\w-]*\.md']}
  run_shell:
    upstream: sandbox
    risk: critical
    allow: {command: ['ls( -l)?( [\w./-]+)?', 'df -h']}
    block: {command: ['.*\.\..*']}
