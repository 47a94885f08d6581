# A service for a few countries only. docs/attributes.md says where to get the database.

listen: :8080
upstream: http://127.0.0.1:3000
geoip: ${GEOIP_DIR:-/var/lib/GeoIP}/GeoLite2-Country.mmdb

# Name whatever ends TLS in front of Penstock, or its address is the only one that the rules see.
# trusted_proxies: [10.0.0.0/24]

rules:
  # An address in no known country is outside the list too, so this machine and the office are
  # left out by name.
  - name: abroad
    priority: 10
    conditions:
      country: {not_equals: [DE, AT, CH]}
      ip: {not_equals: [127.0.0.1, "::1", 10.1.0.0/16]}
      path: {not_starts_with: /.well-known/acme-challenge/}
    action: deny

  - name: everyone
    priority: 100
    limit_by: ip
    limit: 300
    interval: 1m
