# The upstreams that desk.yaml names. None needs to be up for the gate to start.
tenants:
  default:
    orders: {kind: sandbox}
    payments: {kind: sandbox}
    upstreams:
      crm: {url: "http://127.0.0.1:9101/mcp", token_env: CRM_TOKEN, read_token_env: CRM_READ_TOKEN}
      mail: {url: "http://127.0.0.1:9102/mcp", token_env: MAIL_TOKEN}
      web: {url: "http://127.0.0.1:9103/mcp"}
      files:
        command: [mcp-server-filesystem, /srv/desk]
        env: {PATH: /usr/local/bin:/usr/bin}
      sandbox:
        # shell-mcp stands for an image of yours that serves run_shell on stdio.
        command: [docker, run, --rm, -i, --network=none, --read-only, --cap-drop=ALL, --security-opt=no-new-privileges,
                  "--user=65534:65534", --pids-limit=64, --memory=256m, --tmpfs=/scratch, shell-mcp]
        env: {PATH: /usr/local/bin:/usr/bin}
