# A site for people, whose scrapers and fake accounts come from rented servers.
# docs/attributes.md says where to get the database.

listen: :8080
upstream: http://127.0.0.1:3000
geoip: ${GEOIP_DIR:-/var/lib/GeoIP}/GeoLite2-ASN.mmdb

# Name whatever ends TLS in front of Penstock, or its address is the only one that the rules see.
# trusted_proxies: [10.0.0.0/24]

rules:
  - name: signups-from-servers
    priority: 10
    conditions:
      method: POST
      path: /signup
      asn: {in_file: hosting.txt}
    action: deny

  # Addresses are cheap there, so a whole network shares one quota. People on a VPN share it too,
  # which is why they are slowed and not refused. Webhooks come from servers by nature.
  - name: servers
    priority: 20
    conditions:
      asn: {in_file: hosting.txt}
      path: {not_starts_with: /webhooks/}
    limit_by: asn
    limit: 120
    interval: 1m

  - name: everyone
    priority: 100
    limit_by: ip
    limit: 300
    interval: 1m
