# A service for everyone but a list of countries. docs/attributes.md says where to get the database.

listen: :8080
upstream: http://127.0.0.1:3000
geoip: ${GEOIP_DIR:-/var/lib/GeoIP}/GeoLite2-Country.mmdb

# Name whatever ends TLS in front of Penstock, or its address is the only one that the rules see.
# trusted_proxies: [10.0.0.0/24]

rules:
  - name: blocked-countries
    priority: 10
    conditions:
      country: {in_file: countries.txt}
    action: deny

  # A wave of sign-ups from one country leaves the others alone.
  - name: signups-per-country
    priority: 20
    conditions: {method: POST, path: /signup}
    limit_by: country
    limit: 200
    interval: 1h
    continue: true

  - name: everyone
    priority: 100
    limit_by: ip
    limit: 300
    interval: 1m
