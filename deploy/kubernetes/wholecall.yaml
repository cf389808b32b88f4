# WHOLECALL_TOKEN, WHOLECALL_JOURNAL and the key come from the Secret named wholecall.
listen: :8787
log_format: json
upstream:
  - url: https://api.openai.com/v1
    key_env: OPENAI_API_KEY
