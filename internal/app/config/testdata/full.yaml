listen: 127.0.0.1:9000
upstream:
  - url: https://main.example/v1
    key_env: MAIN_KEY
  - url: https://spare.example/v1
    name: spare
    key_env: SPARE_KEY
    model: 4.10
    headers:
      X-Team: team-${TEAM}
attempts: 4
on_spent: note
keep_alive: 5s
max_request: 16MiB
journal: off
journal_retention: 36h
capture_prompts: true
repair: ['write_*=last-resort']
deny: ['drop_*']
drop_errors:
  - '^API Error: \d+$'
tools:
  - match: search
    schema: off
routes:
  - prefix: /local
    attempts: 2
    max_silence: 30m
    eof_is_clean: true
    deny: [shell]
    upstream:
      - http://127.0.0.1:8080
      - url: http://127.0.0.1:8081
        eof_is_clean: false
  - model: '*-mini'
    heal: false
