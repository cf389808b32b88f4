# Check this file with: wholecall config --config /etc/wholecall/wholecall.yaml
# Apply it with:        systemctl reload wholecall

# An address beyond loopback needs WHOLECALL_TOKEN in /etc/wholecall/env.
listen: 127.0.0.1:8787

# The provider's base URL. The service does not start without one.
# upstream: https://api.openai.com/v1
