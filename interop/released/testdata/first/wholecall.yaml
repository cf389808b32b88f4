listen: 127.0.0.1:9787
upstream:
  - url: http://127.0.0.1:9001/v1
    name: first
    key_env: FIRST_KEY
  - url: http://127.0.0.1:9002/v1
    model: other
    eof_is_clean: true
attempts: 4
hold: turn
schema: enforce
on_spent: note
leaks: promote
max_tokens_ceiling: 32000
keep_alive: 5s
eof_is_clean: true
repair:
  - notes_*=last-resort
deny:
  - drop_*
tools:
  - match: mcp_*
    repair: first
    schema: flag
  - match: erase
    deny: true
heal: false
drop_errors:
  - "^API Error"
max_request: 32MiB
max_request_time: 30s
max_event: 16MiB
max_held: 8MiB
max_calls: 64
max_nesting: 128
max_whitespace: 2KiB
max_silence: 5m
max_memory: 512MiB
journal: /var/lib/wholecall/journal.db
journal_retention: 30d
journal_size: 2GiB
capture: all
capture_prompts: true
token: ""
allow_host:
  - "*.internal"
tls_cert: ""
tls_key: ""
drain: 1m
log_level: warn
log_format: json
log_file: /var/log/wholecall.log
routes:
  - prefix: /anthropic
    upstream:
      - http://127.0.0.1:9003
    hold: calls
  - model: 007
    upstream:
      - http://127.0.0.1:9004
    leaks: "off"
    max_silence: 30m
